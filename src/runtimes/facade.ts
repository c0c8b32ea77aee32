import type { Prompt } from "../prompt/blocks.js";
import { buildAgentSystemPrompt, type PromptInputs } from "../prompt/build.js";
import type { Files } from "../session/deletion.js";
import type { ToolSpec } from "../session/record.js";
import type { Catalogue } from "../skills/catalogue.js";
import type { Notice } from "../text/notice.js";
import type { AnyTool } from "../tools/tool.js";
import { type FittedFile, fitFiles } from "../workspace/budget.js";
import { heartbeatFileOnEveryTurn } from "../workspace/select.js";
import { chooseTools, specOf } from "./choose-tools.js";
import type { AgentCore } from "./core.js";
import { type Gathered, gather, type TurnSetting } from "./gather.js";
import { type FileReport, reportFiles } from "./gather-files.js";
import { withHookText } from "./hook-blocks.js";
import { lossNotices } from "./losses.js";
import type { TurnFacts } from "./options.js";
import { filesBehind } from "./origins.js";
import { type Allowance, assertRoomToReply, fitWindow } from "./window.js";

export interface AssembleOptions extends TurnSetting {
  /** The tools of a caller that runs its own loop. They stand in for Proem's, and no policy applies to them. */
  ownTools?: readonly ToolSpec[];
  /** The names of the tools that the session already has. A harness may have put a prefix before them. */
  sessionTools?: readonly string[];
  /** A harness's last word on the inputs, such as the names that its tools go by. */
  adjust?(inputs: PromptInputs): PromptInputs;
}

/** A prompt with all that went into it. */
export interface Assembly extends Prompt, Omit<Gathered, "files" | "listSkills"> {
  /** What the model is told of, and what Proem can run. The second is empty for a caller's own tools. */
  toolSpecs: ToolSpec[];
  tools: AnyTool[];
  files: FileReport[];
  skills: Catalogue;
  /** Ids of the blocks that this audience may not have. */
  withdrawn: string[];
  /** What the ledger needs to know of the files behind the blocks. */
  origins: Files;
  window?: number;
}

interface Draft extends Pick<Assembly, "inputs" | "tools" | "toolSpecs" | "skills" | "notices"> {
  fitted: FittedFile[];
}

/** Facts that change from turn to turn. The fit to a window is made without them, so that they cannot move a cut. */
const NO_TURN: PromptInputs = {
  channel: undefined,
  capabilities: undefined,
  delivery: undefined,
  group: undefined,
  extraContext: undefined,
  instructions: undefined,
};

const isHeartbeatFile = ({ name }: { name: string }): boolean => name === "HEARTBEAT.md";

/** The one configured facade. Every runtime, preview and report gets its prompt here, which is why they agree. */
export async function assemble(core: AgentCore, facts: TurnFacts, options: AssembleOptions = {}): Promise<Assembly> {
  const gathered = await gather(core, facts, options);
  const { setup, model, files, listSkills, refusal, hookText } = gathered;
  const { config, settings } = setup;
  const { maxSkillsInPrompt = 150, maxSkillsPromptChars = 18_000 } = config.skills?.limits ?? {};
  const full: Allowance = {
    skillChars: settings.skillsLimits?.maxSkillsPromptChars ?? maxSkillsPromptChars,
    fileChars: settings.bootstrapTotalMaxChars ?? 60_000,
    without: [],
  };
  const everyTurn = heartbeatFileOnEveryTurn(setup) && !facts.light;

  function draft(
    { skillChars, fileChars, without }: Allowance,
    heartbeat = everyTurn || facts.trigger === "heartbeat",
  ): Draft {
    const notices: Notice[] = [];
    const skills = listSkills({
      maxChars: skillChars,
      maxCount: maxSkillsInPrompt,
      byWindow: skillChars < full.skillChars,
    });
    const depth = options.depth ?? Number(facts.mode === "minimal");
    // Gaining or losing a tool costs a session its cache, so the search comes early and then stays.
    const searches = options.sessionTools?.some((name) => name.endsWith("skill_search")) ?? skills.crowded;
    const offer = {
      setup,
      depth,
      canDeliver: Boolean(core.options.deliver),
      skillsOverflow: searches || skills.unlisted.length > 0,
    };
    const tools = options.ownTools ? [] : chooseTools(gathered.hostTools, facts, offer, refusal, notices);
    const toolSpecs = (options.ownTools ?? tools).map(specOf);
    const budget = {
      perFile: settings.bootstrapMaxChars ?? 20_000,
      total: fileChars,
      byWindow: fileChars < full.fileChars,
    };
    const fitted = fitFiles(files.given, budget, everyTurn ? undefined : "HEARTBEAT.md");
    const { sections } = gathered.inputs;
    const inputs: PromptInputs = {
      ...gathered.inputs,
      ...(!facts.light && { skills: skills.listed, unlistedSkills: skills.unlisted.length }),
      tools: toolSpecs.map(({ name }) => name),
      files: fitted.filter((file) => !isHeartbeatFile(file)),
      heartbeatFiles: heartbeat ? fitted.filter(isHeartbeatFile) : [],
      sections: { ...sections, remove: [...(sections?.remove ?? []), ...without] },
    };
    return { inputs, tools, toolSpecs, skills, fitted, notices };
  }
  const build = (inputs: PromptInputs): Prompt =>
    withHookText(buildAgentSystemPrompt(options.adjust?.(inputs) ?? inputs), hookText);

  const known = [settings.contextTokens, model?.window].filter((tokens) => tokens !== undefined);
  const window = facts.window ?? (known.length ? Math.min(...known) : undefined);
  const allowance = !window
    ? full
    : await fitWindow(window, full, (tried) => {
        const { inputs, toolSpecs } = draft(tried, true);
        return build({ ...inputs, ...NO_TURN }).text + JSON.stringify(toolSpecs);
      });

  const chosen = draft(allowance);
  const prompt = build(chosen.inputs);
  if (window) await assertRoomToReply(window, prompt.text + JSON.stringify(chosen.toolSpecs));
  const notices = [...gathered.notices, ...chosen.notices];
  const reports = reportFiles(
    files,
    chosen.fitted,
    prompt.blocks,
    notices,
    Boolean(chosen.inputs.heartbeatFiles?.length),
  );
  const unfitted = allowance.without.length ? build(draft(full).inputs) : undefined;
  return {
    ...gathered,
    ...chosen,
    ...prompt,
    files: reports,
    notices: notices.concat(chosen.skills.notices, lossNotices(chosen.inputs, chosen.skills, prompt, unfitted)),
    withdrawn: files.withheld.flatMap(({ file, private: barred }) =>
      barred && !files.given.some(({ name }) => name === file.name) ? `file:${file.name}` : [],
    ),
    origins: filesBehind(gathered, prompt.blocks),
    window,
  };
}
