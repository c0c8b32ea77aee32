import type { Prompt } from "../ledger/blocks.js";
import type { Origins } from "../ledger/deletion.js";
import type { ToolSpec } from "../ledger/types.js";
import type { Model } from "../models/resolve.js";
import { buildAgentSystemPrompt, type PromptInputs } from "../prompt/build.js";
import type { TurnFacts } from "../session/facts.js";
import type { Catalogue } from "../skills/catalogue.js";
import type { Notice } from "../text/notice.js";
import { chooseTools, specOf } from "../tools/choose.js";
import { matchesTool, toolRefusal } from "../tools/policy.js";
import type { AnyTool, FileAccess } from "../tools/tool.js";
import { type FittedFile, fitFiles } from "../workspace/budget.js";
import { heartbeatFileOnEveryTurn } from "../workspace/select.js";
import { type FileReport, reportFiles } from "./files.js";
import { gather, type TurnSetting } from "./gather.js";
import { withHookText } from "./hook-blocks.js";
import { namedHost } from "./host.js";
import { droppedTools, omissionNotices } from "./omissions.js";
import { originsOf } from "./origins.js";
import type { Sources } from "./sources.js";
import { fitUser } from "./user.js";
import { type Allowance, assertRoomToReply, fitWindow } from "./window.js";

export interface AssembleOptions extends TurnSetting {
  /** The tools of a caller that runs its own loop. They stand in for Proem's, and no policy applies to them. */
  callerTools?: readonly ToolSpec[];
  /** Of the built-in tools, only those for skills and memory, as where there is no host. */
  productTools?: boolean;
  /** The names of the tools that the session already has. A harness may have put a prefix before them. */
  sessionTools?: readonly string[];
  /** A harness's last word on the inputs, such as the names that its tools go by. */
  adjust?(inputs: PromptInputs): PromptInputs;
}

export interface Toolset {
  /** What the model is told of, and what Proem can run. The second is empty for a caller's own tools. */
  specs: ToolSpec[];
  tools: AnyTool[];
  /** Why a hook bars calling a tool on this turn. */
  barred(name: string): string | undefined;
}

/** A prompt with all that goes with it. */
export interface Assembly {
  prompt: Prompt;
  /** What the prompt was built from. */
  inputs: PromptInputs;
  /** Texts from hooks that go with the user's message. */
  hookContext: string[];
  toolset: Toolset;
  model?: Model;
  window?: number;
  access: FileAccess;
  origins: Origins;
  report: { files: FileReport[]; notices: Notice[] };
}

interface Draft extends Pick<Toolset, "specs" | "tools"> {
  inputs: PromptInputs;
  skills: Catalogue;
  fitted: FittedFile[];
  notices: Notice[];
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

const OPENS_FILES = /skill_get|read|exec|bash|shell/i;

const NO_LOADER: Notice = {
  level: "warning",
  code: "skills-unloadable",
  message: "The skills are left out, because this turn has no tool that can load one.",
  fix: "Give it skill_get. In your own loop, pass the tools from agent.tools().",
};

const isHeartbeatFile = ({ name }: { name: string }): boolean => name === "HEARTBEAT.md";

/** Every driver, preview and report gets its prompt here, which is why they agree. `facts` must say who is speaking. */
export async function assemble(sources: Sources, facts: TurnFacts, options: AssembleOptions = {}): Promise<Assembly> {
  const gathered = await gather(sources, facts, options);
  const { model, files, listSkills, hookText, user } = gathered;
  const { setup } = sources;
  const { hasHost } = gathered.access;
  const mcpTools = options.callerTools ? undefined : await sources.mcp?.tools(gathered.notices);
  const hostTools = [...(mcpTools ?? []), ...sources.hostTools];
  const refusal = toolRefusal(setup, facts, model, hostTools);
  // A caller that names a host says that its own loop does what that host's does.
  const directives = hasHost && (!options.callerTools || Boolean(namedHost(setup, sources.options, facts)));
  const { config, settings } = setup;
  const { maxSkillsInPrompt = 150, maxSkillsPromptChars = 18_000 } = config.skills?.limits ?? {};
  const full: Allowance = {
    skillChars: settings.skillsLimits?.maxSkillsPromptChars ?? maxSkillsPromptChars,
    fileChars: settings.bootstrapTotalMaxChars ?? 60_000,
    without: [],
    withoutTools: [],
  };
  const perFile = settings.bootstrapMaxChars ?? 20_000;
  const usual = files.given.filter(({ nested }) => !nested);
  const everyTurn = directives && heartbeatFileOnEveryTurn(setup) && !facts.light;

  function draft(
    { skillChars, fileChars, without, withoutTools }: Allowance,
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
    const had = (tool: string): boolean | undefined => options.sessionTools?.some((name) => name.endsWith(tool));
    const searches = had("skill_search") ?? skills.crowded;
    const offer = {
      setup,
      depth,
      canDeliver: Boolean(sources.options.deliver),
      skillsOverflow: searches || skills.unlisted.length > 0,
      hasSkills: had("skill_get") || skills.eligible.length > 0,
      product: Boolean(user || options.productTools) || !hasHost,
    };
    const offered = options.callerTools ? [] : chooseTools(hostTools, facts, offer, refusal, notices);
    // Tools that the caller named or brought are not Proem's to give up.
    const spared = offered.filter(({ name, group }) => withoutTools.includes(name) && !group && !facts.tools);
    if (spared.length) notices.push(droppedTools(spared.map(({ name }) => name)));
    const tools = offered.filter((tool) => !spared.includes(tool));
    const specs = (options.callerTools ?? tools).map(specOf);
    const budget = {
      perFile,
      total: fileChars,
      byWindow: fileChars < full.fileChars,
    };
    const fitted = fitFiles(usual, budget, everyTurn ? undefined : "HEARTBEAT.md");
    const { sections } = gathered.inputs;
    const canLoad = directives || specs.some(({ name }) => (hasHost ? OPENS_FILES : /^skill_get$/).test(name));
    if (!canLoad && skills.eligible.length && !facts.light) notices.push(NO_LOADER);
    const inputs: PromptInputs = {
      ...gathered.inputs,
      ...(!facts.light && canLoad && { skills: skills.listed, unlistedSkills: skills.unlisted.length }),
      directives,
      tools: specs.map(({ name }) => name),
      files: fitted.filter((file) => !isHeartbeatFile(file)),
      heartbeatFiles: heartbeat ? fitted.filter(isHeartbeatFile) : [],
      sections: { ...sections, remove: [...(sections?.remove ?? []), ...without] },
    };
    return { inputs, tools, specs, skills, fitted, notices };
  }
  const build = (inputs: PromptInputs): Prompt =>
    withHookText(buildAgentSystemPrompt(options.adjust?.(inputs) ?? inputs), hookText);

  const known = [settings.contextTokens, model?.window].filter((tokens) => tokens !== undefined);
  const window = facts.window ?? (known.length ? Math.min(...known) : undefined);
  const allowance = !window
    ? full
    : await fitWindow(window, full, (tried) => {
        const { inputs, specs } = draft(tried, true);
        return build({ ...inputs, ...NO_TURN }).text + JSON.stringify(specs);
      });

  const chosen = draft(allowance);
  if (usual.length < files.given.length) {
    // These get what the other files have left, so that they move no cut in the cached head.
    const left = chosen.fitted.reduce((chars, { text = "" }) => chars - text.length, allowance.fileChars);
    const total = Math.max(0, Math.min(left, Math.floor((window ?? Number.POSITIVE_INFINITY) / 7)));
    chosen.inputs.folderRules = fitFiles(files.given.slice(usual.length), { perFile, total, byWindow: total < left });
    chosen.fitted.push(...chosen.inputs.folderRules);
  }
  if (user && !facts.light && (facts.mode ?? "full") === "full") {
    const own = fitUser(user, perFile, window);
    chosen.inputs.user = own.user;
    chosen.notices.push(...own.notices);
  }
  const prompt = build(chosen.inputs);
  if (window) await assertRoomToReply(window, prompt.text + JSON.stringify(chosen.specs));
  const notices = [...gathered.notices, ...chosen.notices];
  const reports = reportFiles(
    files,
    chosen.fitted,
    prompt.blocks,
    notices,
    Boolean(chosen.inputs.heartbeatFiles?.length),
  );
  const unfitted = allowance.without.length
    ? build(draft({ ...full, withoutTools: allowance.withoutTools }).inputs)
    : undefined;
  const { inputs, specs, tools, skills } = chosen;
  const promptFiles = reports.flatMap(({ path, injectedChars }) => (injectedChars ? path : []));
  const barred = (name: string): string | undefined =>
    hookText.toolsAllow?.some((allow) => !matchesTool(allow, name))
      ? "a plugin does not allow it on this turn"
      : undefined;
  return {
    prompt,
    inputs,
    hookContext: [hookText.prependContext ?? [], hookText.appendContext ?? []].flat(),
    toolset: { specs, tools, barred },
    model,
    window,
    access: { ...gathered.access, skills, promptFiles },
    origins: originsOf(sources, gathered, prompt.blocks),
    report: {
      files: reports,
      notices: notices.concat(skills.notices, omissionNotices(inputs, skills, prompt, unfitted)),
    },
  };
}
