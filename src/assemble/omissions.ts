import type { Prompt } from "../ledger/blocks.js";
import type { PromptInputs } from "../prompt/build.js";
import type { Catalogue } from "../skills/catalogue.js";
import { type Notice, plural } from "../text/notice.js";

/** Compares the inputs with the prompt that was really built. `unfitted` is that prompt before sections were dropped. */
export function omissionNotices(inputs: PromptInputs, skills: Catalogue, prompt: Prompt, unfitted = prompt): Notice[] {
  const notices: Notice[] = [];
  const warn = (code: string, message: string, fix: string): unknown =>
    notices.push({ level: "warning", code, message, fix });
  const sectionsOf = ({ blocks }: Prompt): Set<string> => new Set(blocks.map(({ section }) => section));
  const [sent, wanted] = [sectionsOf(prompt), sectionsOf(unfitted)];

  if (skills.eligible.length && !sent.has("skills")) {
    const names = skills.eligible.map(({ skill }) => skill.name);
    const message = `This run has no Skills section, so it lists none of the agent's ${plural(names.length, "skill")}.`;
    notices.push({ level: "info", code: "skills-withheld", message, names });
  } else if (skills.unlisted.length && !inputs.tools?.includes("skill_search")) {
    const message = `${plural(skills.unlisted.length, "skill")} cannot be reached: the list is full and this run lacks skill_search.`;
    warn("skills-unreachable", message, "Add skill_search to the tools.");
  }

  for (const id of [...wanted].filter((one) => !sent.has(one))) {
    const message = `The section ${id} is left out to fit the context window.`;
    warn("section-dropped", message, "Use a larger window, or fewer tools.");
  }
  if (sent.has("hook_prompt")) {
    const message = "A before_prompt_build hook replaced the whole prompt.";
    notices.push({ level: "info", code: "prompt-replaced", message });
  } else {
    for (const [id, text] of Object.entries(inputs.sections?.replace ?? {})) {
      if (!text.trim() || wanted.has(id)) continue;
      const message = `The text that replaces ${id} is not used, because this run has no such section.`;
      notices.push({
        level: "info",
        code: "section-unused",
        message,
        fix: "To send it on every run, use sections.add.",
      });
    }
  }
  for (const [what, text, id] of [
    ["extra context", inputs.extraContext, "group_context"],
    ["caller's system text", inputs.instructions, "instructions"],
  ] as const) {
    if (!text?.trim() || sent.has(id)) continue;
    warn("context-dropped", `The ${what} is left out, because this run has no ${id} section.`, "Keep that section.");
  }

  if (inputs.delivery === "message-tool" && !inputs.tools?.includes("message")) {
    const message =
      "Delivery is message-tool, but this run has no message tool, so nothing that the model says is delivered.";
    warn("no-delivery", message, "Give the agent a way to deliver, or use automatic delivery.");
  }
  return notices;
}

export const droppedTools = (names: string[]): Notice => ({
  level: "warning",
  code: "tools-dropped",
  message: `These tools are left out to fit the context window: ${names.join(", ")}.`,
  fix: "Use a larger window, or choose the tools with --tools or tools.deny.",
  names,
});
