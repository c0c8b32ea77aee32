import { basename, join } from "node:path";
import picomatch from "picomatch";
import type { Setup } from "../config/setup.js";
import { expandPath, findProgram } from "../disk/paths.js";
import { namesIn, readText, spellingsIn } from "../disk/read.js";
import { statOf } from "../disk/stamps.js";
import { parseFrontmatter } from "../skills/frontmatter.js";
import { checkGates, metadataOf } from "../skills/gates.js";
import { stringsIn } from "../text/values.js";
import { standardName } from "../workspace/file.js";
import { type Extensions, type Handler, isBootstrapEvent } from "./extensions.js";
import { foldersOf, guarded, importCode, LOAD_TIMEOUT_MS, trustsWorkspace } from "./guard.js";

const HANDLERS = ["handler.ts", "handler.js", "handler.mjs", "index.ts", "index.js", "index.mjs"];
const EXTRA_FILES = "bootstrap-extra-files";
/** OpenClaw's own hooks. Most configs enable some, and that must not run a workspace's hook of the same name. */
const BUNDLED = [EXTRA_FILES, "boot-md", "command-logger", "compaction-notifier", "session-memory"];

/** OpenClaw's bundled hook: further files with standard names, chosen by patterns. */
function extraFilesHook(workspace: string, patterns: string[]): Handler {
  const depth = Math.max(...patterns.map((pattern) => (pattern.includes("**") ? 8 : pattern.split("/").length)));
  const matches = picomatch(patterns);
  const walk = (folder: string, left: number): string[] =>
    namesIn(join(workspace, folder)).flatMap((name) => {
      const path = folder ? `${folder}/${name}` : name;
      if (standardName(name)) return matches(path) ? join(workspace, path) : [];
      return left > 1 && name[0] !== "." && name !== "node_modules" ? walk(path, left - 1) : [];
    });
  return {
    owner: `The hook ${EXTRA_FILES}`,
    path: workspace,
    call(event) {
      const { bootstrapFiles } = (event as { context: { bootstrapFiles: unknown[] } }).context;
      bootstrapFiles.push(...walk("", depth).map((path) => ({ name: basename(path), path, missing: false })));
    },
  };
}

async function loadHandler(folder: string, exported: unknown): Promise<Pick<Handler, "path" | "call">> {
  const path = HANDLERS.map((handler) => join(folder, handler)).find(statOf);
  if (!path) throw new Error("it has no handler.ts or handler.js");
  const name = typeof exported === "string" ? exported : "default";
  const call = (await importCode(path))[name];
  if (typeof call !== "function") throw new Error(`${path} has no ${name} export that is a function`);
  return { path, call: (event) => call(event) };
}

/** Adds the `agent:bootstrap` hooks that config enables. No other hook's code is imported. */
export async function loadHookFolders(setup: Setup, into: Extensions): Promise<void> {
  const { config, env, home, configDir, workspace } = setup;
  const { enabled, entries = {}, load } = config.hooks?.internal ?? {};
  if (enabled === false) return;
  const { notices } = into;

  const extra = entries[EXTRA_FILES];
  const patterns = (extra?.enabled !== false && (extra?.paths ?? extra?.patterns ?? extra?.files)) || [];
  if (patterns.some(Boolean)) into.bootstrap.push(extraFilesHook(workspace, patterns.filter(Boolean)));

  const extraDirs = (load?.extraDirs ?? []).map((folder) => expandPath(folder, home, configDir));
  const own = join(workspace, "hooks");
  // The workspace comes last, so that it cannot take the place of a hook that the operator installed.
  const roots = [join(setup.stateDir, "hooks"), join(setup.openclawDir, "hooks"), ...extraDirs];
  const seen = new Set<string>();
  for (const root of new Set(trustsWorkspace(setup) ? [...roots, own] : roots)) {
    const installed = roots.includes(root);
    for (const folder of foldersOf(root, notices)) {
      await guarded({ owner: `The hook ${basename(folder)}`, path: folder }, LOAD_TIMEOUT_MS, notices, async () => {
        const [path] = spellingsIn(folder, "HOOK.md");
        if (!path) return;
        const frontmatter = parseFrontmatter(readText(path, 256_000).text);
        const metadata = metadataOf(frontmatter) ?? {};
        const name = frontmatter.prose("name") || basename(folder);
        const key = typeof metadata.hookKey === "string" ? metadata.hookKey : name;
        if (seen.has(key) || (!installed && BUNDLED.includes(key))) return;
        seen.add(key);
        if (!(entries[key]?.enabled ?? (installed && (enabled === true || extraDirs.includes(root))))) return;
        const events = stringsIn(metadata.events);
        if (!events.length) throw new Error(`${basename(path)} has no metadata.openclaw.events`);
        if (!events.some(isBootstrapEvent)) return;

        const hasProgram = (program: string): boolean => Boolean(findProgram(program, env));
        const refusal = checkGates(metadata, entries[key], { config, env, hasProgram });
        if (refusal) {
          const message = `The hook ${name} does not run: ${refusal.reason}.`;
          const fix = refusal.fix && `${refusal.fix}.`;
          notices.push({ level: fix ? "warning" : "info", code: "hook-ineligible", message, path, fix });
        } else into.bootstrap.push({ owner: `The hook ${name}`, ...(await loadHandler(folder, metadata.export)) });
      });
    }
  }
  for (const [key, entry] of Object.entries(entries)) {
    if (!entry.enabled || seen.has(key) || BUNDLED.includes(key)) continue;
    const message = `The config enables the hook ${key}, but no hook that may run here has that name.`;
    const fix = "Check its spelling, or add its folder to hooks.internal.load.extraDirs.";
    notices.push({ level: "warning", code: "hook-missing", message, fix });
  }
}
