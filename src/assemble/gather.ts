import { join } from "node:path";
import { resolveAgentSystemPromptConfig } from "../config/prompt-config.js";
import { expandPath } from "../disk/paths.js";
import type { ModelOptions } from "../models/resolve.js";
import { type Model, modelRefs, resolveModel } from "../models/resolve.js";
import type { HookRun, PromptHookResult } from "../plugins/run.js";
import type { PromptInputs } from "../prompt/build.js";
import { mergeContributions, resolveGpt5SystemPromptContribution } from "../prompt/contributions.js";
import type { TurnFacts } from "../session/facts.js";
import { defaultSessionKey } from "../session/speaker.js";
import type { Catalogue, ListBudget } from "../skills/catalogue.js";
import type { Notice } from "../text/notice.js";
import { valueAt } from "../text/values.js";
import { sandboxFor } from "../tools/sandbox-facts.js";
import type { FileAccess } from "../tools/tool.js";
import { type Audience, allowedFiles, readerOf } from "../workspace/audiences.js";
import type { WorkspaceFile } from "../workspace/file.js";
import { privacyFor } from "../workspace/privacy.js";
import { RuleFiles } from "../workspace/rules.js";
import type { Selection } from "../workspace/select.js";
import { exists, isPlainRepository, selectFiles } from "../workspace/select.js";
import { gatherFiles } from "./files.js";
import { capabilitiesOf, hostOf } from "./host.js";
import { sectionChanges } from "./section-changes.js";
import type { Sources } from "./sources.js";
import type { UserInput } from "./user.js";
import { gatherUser } from "./user.js";

/** What a session knows about a turn, beyond its facts. */
export interface TurnSetting extends ModelOptions {
  /** The person's words and the history, for hooks. */
  message?: string;
  messages?(): readonly unknown[];
  /** A cron turn that joins a session of the owner's keeps that session's files. */
  joinsSession?: boolean;
  /** How deep a sub-agent is. */
  depth?: number;
  /** The folders below the workspace whose rules the session has come upon. */
  folders?: readonly string[];
}

/** The live facts of one turn, before any budget is applied. */
export interface Gathered {
  model?: Model;
  inputs: PromptInputs;
  files: Selection;
  access: Omit<FileAccess, "skills" | "promptFiles">;
  user?: UserInput;
  unreadableSkills: string[];
  listSkills(budget: ListBudget): Catalogue;
  hookText: PromptHookResult;
  notices: Notice[];
}

/** The settings that tell of the owner. */
const NOT_FOR_USERS: PromptInputs = {
  owners: [],
  modelAliases: [],
  userTimezone: undefined,
  heartbeatPrompt: undefined,
};

/** `facts` must say who is speaking. */
export async function gather(sources: Sources, facts: TurnFacts, setting: TurnSetting): Promise<Gathered> {
  const { setup, extensions, options } = sources;
  const { config, settings, workspace, agentId } = setup;
  const { mode = "full", trigger = "user", channel } = facts;
  const scan = sources.scan();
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
  const host = hostOf(setup, options, facts);
  const run = { privacy, audience, mode, light: facts.light, hasHost: Boolean(host.name) };
  const files = await gatherFiles(scan, hooks, run);
  const hasRules = scan.files.some(({ name }) => /^(\.claude\/)?CLAUDE\.md$/i.test(name));
  const mayBeMissed = ({ name }: WorkspaceFile): boolean =>
    run.hasHost && !isPlainRepository(scan) && !(name === "AGENTS.md" && hasRules);
  files.given = files.given.filter((file) => exists(file) || mayBeMissed(file));
  if (setting.folders?.length) {
    const rules = new RuleFiles({ ...scan, files: [...scan.files, ...files.given] });
    const found = setting.folders.flatMap((folder) => rules.in(join(workspace, folder)));
    const nested = selectFiles({ ...scan, files: found.map((file) => ({ ...file, nested: true })) }, setup, run);
    files.given.push(...nested.given);
    files.withheld.push(...nested.withheld);
  }
  const user = facts.user && (await gatherUser(sources, facts.user, notices));

  const modelName = facts.model ?? modelRefs(settings.model)[0];
  const model = modelName === undefined ? undefined : resolveModel(setup, modelName, setting);
  notices.push(...(model?.notices ?? []));
  const { provider = "", id: modelId } = model?.settings ?? {};
  const personality =
    settings.promptOverlays?.gpt5?.personality ??
    (valueAt(config.plugins, ["entries", "openai", "config", "personality"]) === "off" ? "off" : "friendly");
  const contributions = [
    host.name ? resolveGpt5SystemPromptContribution({ provider, modelId, personality }) : undefined,
    options.contribution,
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

  const sandbox = sandboxFor(setup, session, facts);
  const inputs: PromptInputs = {
    ...resolveAgentSystemPromptConfig(config, agentId, setup),
    ...(user && NOT_FOR_USERS),
    mode,
    host,
    workspace,
    sandbox,
    contribution: mergeContributions(contributions),
    sections: sectionChanges(setup, options.sections, privacy, notices),
    channel,
    capabilities: capabilitiesOf(setup, host, facts),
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
      model: model && `${provider}/${modelId}`,
      repoRoot: settings.repoRoot ? expandPath(settings.repoRoot, setup.home, setup.configDir) : scan.repository,
    },
  };
  const skills = sources.skills[user || !host.name ? "product" : privacy.allowed.has("repository") ? "all" : "shared"];
  // A sandbox has another home folder, so `~` would lead astray there.
  const listSkills = skills.refresh(scan, privacy, !sandbox);
  const access = {
    setup,
    reader,
    // A sub-agent or a job works for whoever started it, so its tools may open what its prompt leaves out.
    privacy: audiences.length > 1 ? privacyFor(scan, allowedFiles(settings, [reader])) : privacy,
    skillRoots: skills.scan.roots.map(({ folder }) => folder),
    hostPaths: [host.docsPath ?? [], host.sourcePath ?? []].flat(),
    sandbox,
    user,
    hasHost: run.hasHost,
  };
  return {
    model,
    inputs,
    files,
    access,
    user,
    listSkills,
    unreadableSkills: skills.scan.unreadable,
    hookText,
    notices,
  };
}
