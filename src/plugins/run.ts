import { basename, relative, resolve } from "node:path";
import type { Setup } from "../config/setup.js";
import type { ProviderContribution } from "../prompt/facts.js";
import type { Notice } from "../text/notice.js";
import { escapeReservedTags } from "../text/quote.js";
import { isRecord, valueAt } from "../text/values.js";
import { loadWorkspaceFile, type WorkspaceFile } from "../workspace/file.js";
import type { Extensions } from "./extensions.js";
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

const contextOf = ({ setup, sessionKey }: HookRun): Record<string, unknown> => ({
  workspaceDir: setup.workspace,
  agentId: setup.agentId,
  sessionKey,
  sessionId: sessionKey,
});

/** Turns a hook's `bootstrapFiles` back into workspace files. */
function filesFromHook(returned: unknown, before: readonly WorkspaceFile[], workspace: string): WorkspaceFile[] {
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
    const name = [wanted, relative(workspace, path)].find((one) => files.every((file) => file.name !== one)) ?? path;
    const old = before.find((file) => file.path === path);
    const unchanged = old && old.text === (content ?? undefined);
    const blank = { name, path, identities: [], notices: [] };
    if (unchanged && missing && content != null) files.push(blank);
    else if (unchanged) files.push(old.name === name ? old : { ...old, name });
    else if (content == null) files.push(missing ? blank : loadWorkspaceFile(name, path));
    else {
      const text = escapeReservedTags(content.replace(/\r\n?/g, "\n").trimEnd());
      // Text that was added to a file too large to load still lacks that file's middle.
      files.push(old?.seam && text.length > old.seam ? { ...old, name, text } : { ...blank, text });
    }
  }
  return files;
}

/** Each hook gets a copy of the files, so that one that fails or runs past its timeout changes nothing. */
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
      return filesFromHook(event.context.bootstrapFiles, before, setup.workspace);
    });
    files = after ?? before;
  }
  return files;
}

/** Copies the named texts out of a hook's result, so that it cannot change them after they were checked. */
function textsOf<Key extends string>(run: HookRun, result: unknown, keys: readonly Key[]): { [key in Key]?: string } {
  const texts: { [key in Key]?: string } = {};
  for (const key of keys) {
    const text = (isRecord(result) ? result[key] : undefined) ?? "";
    if (typeof text !== "string") throw new Error(`its ${key} is not text`);
    if (text && run.leaks(text)) throw new Error(`its ${key} repeats a file that this audience does not get`);
    if (text.trim()) texts[key] = escapeReservedTags(text.trim());
  }
  return texts;
}

export async function providerContributions(
  run: HookRun,
  facts: { provider: string; [fact: string]: unknown },
): Promise<(ProviderContribution | undefined)[]> {
  const contributions = [];
  for (const hook of run.extensions.providers.filter(({ ids }) => ids.includes(facts.provider))) {
    const context = { ...contextOf(run), ...facts, config: structuredClone(run.setup.config) };
    contributions.push(
      await guarded(hook, timeoutOf(run.setup), run.notices, async () => {
        const result = await hook.call(context);
        const overrides = valueAt(result, ["sectionOverrides"]);
        return {
          ...textsOf(run, result, ["stablePrefix", "dynamicSuffix"]),
          sectionOverrides: textsOf(run, overrides, ["interaction_style", "tool_call_style", "execution_bias"]),
        };
      }),
    );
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
    const result = await guarded(hook, timeoutOf(run.setup), run.notices, async () => {
      const returned = await hook.call(event, { ...contextOf(run), ...facts });
      const tools = valueAt(returned, ["toolsAllow"]);
      return { ...textsOf(run, returned, TEXT_KEYS), tools: Array.isArray(tools) && tools.map(String) };
    });
    for (const key of TEXT_KEYS) {
      if (!result?.[key] || (key === "systemPrompt" && all[key])) continue;
      all[key] = [all[key] ?? [], result[key]].flat().join("\n\n");
    }
    if (result?.tools) all.toolsAllow = [...(all.toolsAllow ?? []), result.tools];
  }
  return all;
}
