import { lines, sentences } from "../../text/join.js";
import { anyOf, dynamicSection, stableSection } from "../section.js";

export const tooling = stableSection({
  id: "tooling",
  title: "Tooling",
  render(facts) {
    const has = (name: string): boolean => facts.tools.includes(name);
    const waiting = [
      has("exec") && "`exec` sleep loops or `yieldMs` delays",
      has("process") && "repeated `process` polling",
    ]
      .filter(Boolean)
      .join(", or ");
    const lists = [has("subagents") && "`subagents list`", has("sessions_list") && "`sessions_list`"].filter(Boolean);
    return (
      facts.tools.length &&
      lines(
        facts.host.name && "The tool definitions are the source of truth for what you can call.",
        has("cron") &&
          sentences(
            "Use `cron` for later follow-ups, reminders and recurring work.",
            waiting && `Never wait with ${waiting}.`,
          ),
        sentences(
          has("exec") && "Use `exec` for commands that start now, even if they go on in the background.",
          has("exec") && facts.completionWake && "Start one once; you are woken when it ends.",
          has("process") && "Use `process` for a running command's logs, status and input, or to stop it.",
        ),
        sentences(
          has("sessions_spawn") &&
            "Prefer `sessions_spawn` for larger tasks. A sub-agent announces its own completion.",
          lists.length && `Never poll ${lists.join(" or ")} in a loop.`,
        ),
      )
    );
  },
});

export const delegation = stableSection({
  id: "delegation",
  title: "Sub-Agent Delegation",
  render: (facts) =>
    facts.delegationMode === "prefer" &&
    anyOf(facts, "sessions_spawn") &&
    "Be a responsive coordinator. Answer directly when you can, and hand anything more to `sessions_spawn`. Give each sub-agent a clear goal and the facts it needs. Check its result before you pass it on.",
});

const CITING = {
  auto: "Cite the path and line when that helps the user check.",
  on: "Cite the path and line of each note that you use.",
  off: "Do not cite paths or lines unless the user asks.",
};

export const memoryRecall = stableSection({
  id: "memory_recall",
  title: "Memory Recall",
  render(facts) {
    const [search, get] = [anyOf(facts, "memory_search"), anyOf(facts, "memory_get")];
    return (
      (search || get) &&
      sentences(
        `Before you answer about past work, decisions, people or preferences, check your notes with ${search || get}.`,
        search && get && `Then fetch only the lines you need with ${get}.`,
        "If you find nothing, say so.",
        (facts.host.name || facts.memoryCitations === "on") && CITING[facts.memoryCitations],
        anyOf(facts, "memory_save") && "When you learn something that will matter later, save it with `memory_save`.",
      )
    );
  },
});

export const approvals = dynamicSection({
  id: "approvals",
  render: (facts) =>
    anyOf(facts, "exec") &&
    (facts.capabilities.approvals
      ? "When a command needs approval, rely on this channel's approval cards or buttons. Give a manual /approve command only if the tool result says that chat approvals are unavailable or that manual approval is the only way."
      : "A command may need approval. Mention /approve only if the tool result asks for it."),
});
