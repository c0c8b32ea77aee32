import { basename, dirname, join } from "node:path";
import picomatch from "picomatch";
import type { Setup } from "../config/setup.js";
import { expandPath, findProgram } from "../disk/paths.js";
import { namesIn, readText, spellings } from "../disk/read.js";
import { statOf } from "../disk/stamps.js";
import { parseFrontmatter } from "../skills/frontmatter.js";
import { checkGates, listOf, metadataOf } from "../skills/gates.js";
import { standardName } from "../workspace/select.js";
import type { Extensions, Handler } from "./extensions.js";
import { guarded, importCode, LOAD_ALLOWANCE_MS, timeoutOf } from "./guard.js";

const HANDLERS = ["handler.ts", "handler.js", "handler.mjs", "index.ts", "index.js", "index.mjs"];
const EXTRA_FILES = "bootstrap-extra-files";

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

/** Adds the `agent:bootstrap` hooks that config enables. No other hook's code is imported. */
export async function loadHookFolders(setup: Setup, into: Extensions): Promise<void> {
  const { config, env, home, configDir, workspace } = setup;
  const { enabled, entries = {}, load } = config.hooks?.internal ?? {};
  if (enabled === false) return;

  const extra = entries[EXTRA_FILES];
  const patterns = extra?.enabled !== false && (extra?.paths ?? extra?.patterns ?? extra?.files);
  if (patterns && patterns.length > 0) into.bootstrap.push(extraFilesHook(workspace, patterns));

  const extraDirs = (load?.extraDirs ?? []).map((folder) => expandPath(folder, home, configDir));
  const own = join(workspace, "hooks");
  // The workspace comes last, so that it cannot take the place of a hook that the operator installed.
  const roots = [join(setup.stateDir, "hooks"), join(setup.openclawDir, "hooks"), ...extraDirs, own];
  const seen = new Set<string>();
  for (const root of roots) {
    for (const folder of [root, ...namesIn(root).map((name) => join(root, name))]) {
      const [manifest] = spellings(namesIn(folder), "HOOK.md");
      if (!manifest) continue;
      const path = join(folder, manifest);
      const about = { owner: `The hook ${basename(folder)}`, path };
      await guarded(about, timeoutOf(setup) + LOAD_ALLOWANCE_MS, into.notices, async () => {
        const frontmatter = parseFrontmatter(readText(path, 256_000).text);
        const metadata = metadataOf(frontmatter) ?? {};
        const name = frontmatter.prose("name") || basename(folder);
        const entry = entries[typeof metadata.hookKey === "string" ? metadata.hookKey : name];
        const wanted = listOf(metadata.events).some((event) => event === "agent" || event === "agent:bootstrap");
        const on = entry?.enabled ?? (root !== own && (enabled === true || extraDirs.includes(root)));
        if (!wanted || !on || seen.has(name)) return;
        seen.add(name);

        const refusal = checkGates(metadata, entry, {
          config,
          env,
          hasProgram: (program) => Boolean(findProgram(program, env)),
        });
        if (refusal) {
          const message = `The hook ${name} does not run: ${refusal.reason}.`;
          const fix = refusal.fix && `${refusal.fix}.`;
          return void into.notices.push({
            level: fix ? "warning" : "info",
            code: "hook-ineligible",
            message,
            path,
            fix,
          });
        }
        const file = HANDLERS.map((handler) => join(dirname(path), handler)).find(statOf);
        if (!file) throw new Error("it has no handler.ts or handler.js");
        const exported = typeof metadata.export === "string" ? metadata.export : "default";
        const call = (await importCode(file))[exported];
        if (typeof call !== "function") throw new Error(`${file} has no ${exported} export that is a function`);
        into.bootstrap.push({ owner: `The hook ${name}`, path: file, call: (event) => call(event) });
      });
    }
  }
}
