import { resolveAgentSystemPromptConfig } from "../config/prompt-config.js";
import type { Setup } from "../config/setup.js";
import { expandPath, findRepository } from "../disk/paths.js";
import { type Model, modelRefs, resolveModel } from "../models/resolve.js";
import type { HookRun, PromptHookResult } from "../plugins/run.js";
import type { PromptInputs } from "../prompt/build.js";
import { mergeContributions, resolveGpt5SystemPromptContribution } from "../prompt/contributions.js";
import type { Catalogue, ListBudget } from "../skills/catalogue.js";
import type { Notice } from "../text/notice.js";
import { valueAt } from "../text/values.js";
import { matchesTool, refusalFor } from "../tools/policy.js";
import { sandboxFor } from "../tools/sandbox-facts.js";
import type { AnyTool } from "../tools/tool.js";
import { type Audience, allowedFiles, type Reader, readerOf } from "../workspace/audiences.js";
import { type Privacy, privacyFor } from "../workspace/privacy.js";
import type { WorkspaceScan } from "../workspace/scan.js";
import type { Selection } from "../workspace/select.js";
import type { AgentCore } from "./core.js";
import { capabilitiesOf, hostOf } from "./facts.js";
import { gatherFiles } from "./gather-files.js";
import type { TurnFacts } from "./options.js";
import { sectionChanges } from "./section-changes.js";
import { defaultSessionKey, resolveSpeaker } from "./speaker.js";

/** What a session knows about a turn, beyond its facts. */
export interface TurnSetting {
  /** The person's words and the history, for hooks. */
  message?: string;
  messages?(): readonly unknown[];
  /** A cron turn that joins a session of the owner's keeps that session's files. */
  joinsSession?: boolean;
  /** How deep a sub-agent is. */
  depth?: number;
  /** Speak this API, whatever the model's provider does. */
  api?: string;
}

/** The live facts of one turn, before any budget is applied. */
export interface Gathered {
  setup: Setup;
  scan: WorkspaceScan;
  hostTools: AnyTool[];
  reader: Reader;
  /** What this run's readers may not get through a tool. */
  privacy: Privacy;
  model?: Model;
  inputs: PromptInputs;
  files: Selection;
  listSkills(budget: ListBudget): Catalogue;
  skillRoots: string[];
  /** Why a tool may not be offered, and why a hook bars calling one on this turn. */
  refusal(name: string): string | undefined;
  barred(name: string): string | undefined;
  hookText: PromptHookResult;
  notices: Notice[];
}

export function toolRefusal(setup: Setup, facts: TurnFacts, model?: Model): Gathered["refusal"] {
  const subagent = facts.mode === "minimal";
  // A sub-agent's row is a default that naming tools overrides. A guest's or a group's is a limit.
  const audiences: Audience[] = subagent && !facts.tools ? [readerOf(facts), "subagent"] : [readerOf(facts)];
  if (facts.trigger === "cron") audiences.push("cron");
  return refusalFor(setup, { audiences, subagent, provider: model?.settings.provider, modelRef: model?.ref });
}

export async function gather(core: AgentCore, given: TurnFacts, setting: TurnSetting): Promise<Gathered> {
  const { setup, extensions, skills, hostTools } = await core.sources();
  const { config, settings, workspace, agentId } = setup;
  const facts = resolveSpeaker(config, given);
  const { mode = "full", trigger = "user", channel } = facts;
  const scan = core.workspace(setup);
  const notices = [...setup.notices, ...extensions.notices];

  const reader = readerOf(facts);
  const audiences: Audience[] = [reader];
  if (trigger === "cron" && !setting.joinsSession) audiences.push("cron");
  if (mode === "minimal") audiences.push("subagent");
  const privacy = privacyFor(scan, allowedFiles(settings, audiences));
  const audience = audiences.filter((one) => one !== "owner").join(" and ") || "owner";

  const session = facts.session || (defaultSessionKey(facts) ?? reader);
  const hooks: HookRun = {
    setup,
    extensions,
    sessionKey: `agent:${agentId}:${session}`,
    notices,
    leaks: privacy.leaks,
  };
  const files = await gatherFiles(scan, hooks, { privacy, audience, mode, light: facts.light });

  const modelName = facts.model ?? modelRefs(settings.model)[0];
  const model = modelName === undefined ? undefined : resolveModel(setup, modelName, setting.api);
  const { provider = "", id: modelId } = model?.settings ?? {};
  const personality =
    settings.promptOverlays?.gpt5?.personality ??
    (valueAt(config.plugins, ["entries", "openai", "config", "personality"]) === "off" ? "off" : "friendly");
  const contributions = [
    resolveGpt5SystemPromptContribution({ provider, modelId, personality }),
    core.options.contribution,
  ];
  let hookText: PromptHookResult = {};
  if (extensions.providers.length || extensions.beforePromptBuild.length) {
    const { providerContributions, runPromptHooks } = await import("../plugins/run.js");
    const about = { provider, modelId, promptMode: mode, runtimeChannel: channel, trigger };
    contributions.push(...(await providerContributions(hooks, about)));
    hookText = await runPromptHooks(
      hooks,
      { prompt: setting.message ?? "", messages: setting.messages?.() ?? [] },
      about,
    );
  }

  const sandbox = sandboxFor(setup, session);
  const inputs: PromptInputs = {
    ...resolveAgentSystemPromptConfig(config, agentId, setup),
    mode,
    host: hostOf(setup, core.options, facts),
    workspace,
    sandbox,
    contribution: mergeContributions(contributions),
    sections: sectionChanges(setup, core.options.sections, privacy, notices),
    channel,
    capabilities: capabilitiesOf(setup, facts),
    chat: facts.chat,
    sender: facts.sender,
    delivery: facts.delivery,
    group: facts.group,
    extraContext: facts.extraContext,
    instructions: facts.instructions,
    thinking: facts.thinking ?? (settings.thinkingDefault === "ultra" ? "max" : settings.thinkingDefault),
    reasoning: facts.reasoning ?? settings.reasoningDefault,
    runtime: {
      os: `${process.platform}-${process.arch}`,
      node: process.version,
      model: model?.ref,
      repoRoot: settings.repoRoot
        ? expandPath(settings.repoRoot, setup.home, setup.configDir)
        : findRepository(workspace),
    },
  };
  // A sandbox has another home folder, so `~` would lead astray there.
  const listSkills = skills.refresh(scan.skillsFolders, privacy, !sandbox);
  return {
    setup,
    scan,
    hostTools,
    reader,
    privacy: audiences.length > 1 ? privacyFor(scan, allowedFiles(settings, [reader])) : privacy,
    model,
    inputs,
    files,
    listSkills,
    skillRoots: skills.roots.map(({ folder }) => folder),
    refusal: toolRefusal(setup, facts, model),
    barred: (name) =>
      hookText.toolsAllow?.some((allow) => !matchesTool(allow, name))
        ? "a plugin does not allow it on this turn"
        : undefined,
    hookText,
    notices,
  };
}
