import { basename, relative, resolve } from "node:path";
import type { Setup } from "../config/setup.js";
import type { ProviderContribution } from "../prompt/facts.js";
import type { Notice } from "../text/notice.js";
import { seal } from "../text/quote.js";
import { isRecord, valueAt } from "../text/values.js";
import { loadWorkspaceFile, type WorkspaceFile } from "../workspace/scan.js";
import type { Extensions, Handler } from "./extensions.js";
import { guarded, timeoutOf } from "./guard.js";

export interface HookRun {
  setup: Setup;
  extensions: Extensions;
  /** OpenClaw's form, `agent:<id>:<key>`. */
  sessionKey: string;
  notices: Notice[];
  /** Whether a text repeats a file that this audience does not get. */
  leaks(text: string): boolean;
}

/** Hooks get copies, so that one that fails, or goes on after its time, changes nothing. */
const contextOf = ({ setup, sessionKey }: HookRun): Record<string, unknown> => ({
  workspaceDir: setup.workspace,
  agentId: setup.agentId,
  sessionKey,
  sessionId: sessionKey,
});

function adopt(returned: unknown, before: readonly WorkspaceFile[], workspace: string): WorkspaceFile[] {
  if (!Array.isArray(returned)) throw new Error("bootstrapFiles is no longer a list");
  const files: WorkspaceFile[] = [];
  for (const entry of returned) {
    const {
      name: given,
      path: place = given,
      content,
      missing,
    } = isRecord(entry) ? entry : ({} as Record<string, unknown>);
    if (typeof place !== "string" || (content != null && typeof content !== "string")) {
      throw new Error("each bootstrap file needs a path, and content that is text");
    }
    const path = resolve(workspace, place);
    if (files.some((file) => file.path === path)) continue;
    const wanted = typeof given === "string" ? given : basename(path);
    const name = files.some((file) => file.name === wanted) ? relative(workspace, path) : wanted;
    const same = before.find(
      (file) => file.path === path && file.name === name && file.text === (content ?? undefined),
    );
    const blank = { name, path, identities: [], notices: [] };
    if (same) files.push(same);
    else if (content != null) files.push({ ...blank, text: seal(content.replace(/\r\n?/g, "\n").trimEnd()) });
    else files.push(missing ? blank : loadWorkspaceFile(name, path));
  }
  return files;
}

export async function runBootstrapHooks(run: HookRun, initial: WorkspaceFile[]): Promise<WorkspaceFile[]> {
  const { setup, sessionKey } = run;
  let files = initial;
  for (const hook of run.extensions.bootstrap) {
    const before = files;
    const bootstrapFiles = before.map(({ name, path, text }) => ({
      name,
      path,
      content: text,
      missing: text === undefined,
    }));
    const context = { ...contextOf(run), cfg: structuredClone(setup.config), bootstrapFiles };
    const event = { type: "agent", action: "bootstrap", sessionKey, timestamp: new Date(), messages: [], context };
    const after = await guarded(hook, timeoutOf(setup), run.notices, async () => {
      await hook.call(event);
      return adopt(event.context.bootstrapFiles, before, setup.workspace);
    });
    files = after ?? before;
  }
  return files;
}

/** Calls a hook whose result is pieces of prompt text, and holds those to the audience's rules. */
function callForText(run: HookRun, hook: Handler, args: unknown[], paths: string[][]): Promise<unknown> {
  return guarded(hook, timeoutOf(run.setup), run.notices, async () => {
    const result: unknown = await hook.call(...args);
    for (const path of paths) {
      const text = valueAt(result, path) ?? "";
      if (typeof text !== "string") throw new Error(`its ${path.join(".")} is not text`);
      if (text && run.leaks(text))
        throw new Error(`its ${path.join(".")} repeats a file that this audience does not get`);
    }
    return result;
  });
}

const REPLACEABLE = ["interaction_style", "tool_call_style", "execution_bias"];

export async function providerContributions(
  run: HookRun,
  facts: { provider: string; [fact: string]: unknown },
): Promise<ProviderContribution[]> {
  const paths = [["stablePrefix"], ["dynamicSuffix"], ...REPLACEABLE.map((id) => ["sectionOverrides", id])];
  const contributions: ProviderContribution[] = [];
  for (const hook of run.extensions.providers.filter(({ ids }) => ids.includes(facts.provider))) {
    const context = { ...contextOf(run), ...facts, config: structuredClone(run.setup.config) };
    const result = await callForText(run, hook, [context], paths);
    if (isRecord(result)) contributions.push(result);
  }
  return contributions;
}

const TEXT_KEYS = [
  "systemPrompt",
  "prependSystemContext",
  "appendSystemContext",
  "prependContext",
  "appendContext",
] as const;

export type PromptHookResult = Partial<Record<(typeof TEXT_KEYS)[number], string>> & { toolsAllow?: string[][] };

export async function runPromptHooks(
  run: HookRun,
  turn: { prompt: string; messages: readonly unknown[] },
  facts: Record<string, unknown>,
): Promise<PromptHookResult> {
  const all: PromptHookResult = {};
  for (const hook of run.extensions.beforePromptBuild) {
    const event = hook.seesConversation ? JSON.parse(JSON.stringify(turn)) : { prompt: "", messages: [] };
    const result = await callForText(
      run,
      hook,
      [event, { ...contextOf(run), ...facts }],
      TEXT_KEYS.map((key) => [key]),
    );
    if (!isRecord(result)) continue;
    for (const key of TEXT_KEYS) {
      if (!result[key] || (key === "systemPrompt" && all[key])) continue;
      all[key] = [all[key] ?? [], seal(String(result[key]))].flat().join("\n\n");
    }
    if (Array.isArray(result.toolsAllow)) all.toolsAllow = [...(all.toolsAllow ?? []), result.toolsAllow.map(String)];
  }
  return all;
}
