import { join, resolve } from "node:path";
import JSON5 from "json5";
import type { Setup } from "../config/setup.js";
import { expandPath } from "../disk/paths.js";
import { namesIn, readText } from "../disk/read.js";
import { statOf } from "../disk/stamps.js";
import { listOf } from "../skills/gates.js";
import { valueAt } from "../text/values.js";
import { type Extensions, type Handler, noExtensions } from "./extensions.js";
import { guarded, importCode, LOAD_ALLOWANCE_MS, timeoutOf } from "./guard.js";

const MANIFEST = "openclaw.plugin.json";

const readJson = (path: string): unknown =>
  statOf(path) ? JSON5.parse(readText(path, 2 * 1024 * 1024).text) : undefined;

/** The part of OpenClaw's plugin API that shapes a prompt. Every other `register…` call is accepted and does nothing. */
function pluginApi(id: string, path: string, setup: Setup, into: Extensions): object {
  const entry = setup.config.plugins?.entries?.[id];
  const handler = (call: Handler["call"]): Handler => ({ owner: `The plugin ${id}`, path, call });
  const log = (...parts: unknown[]): void => console.error(`[${id}]`, ...parts);
  const ignore = (): void => undefined;
  const api = {
    id,
    config: structuredClone(setup.config),
    pluginConfig: structuredClone(entry?.config ?? {}),
    logger: { debug: ignore, info: ignore, warn: log, error: log },
    resolvePath: (target: string): string => expandPath(target, setup.home, path),
    on(event: string, call: Handler["call"], { priority = 0 } = {}): void {
      if (event !== "before_prompt_build" || entry?.hooks?.allowPromptInjection === false) return;
      const seesConversation = entry?.hooks?.allowConversationAccess !== false;
      into.beforePromptBuild.push({ ...handler(call), priority, seesConversation });
    },
    registerHook(events: string | string[], call: Handler["call"]): void {
      if ([events].flat().includes("agent:bootstrap")) into.bootstrap.push(handler(call));
    },
    registerProvider(provider: {
      id: string;
      aliases?: string[];
      resolveSystemPromptContribution?: Handler["call"];
    }): void {
      const call = provider.resolveSystemPromptContribution?.bind(provider);
      if (call) into.providers.push({ ...handler(call), ids: [provider.id, ...(provider.aliases ?? [])] });
    },
  };
  return new Proxy(api, {
    get: (target, key) => Reflect.get(target, key) ?? (/^register/.test(String(key)) ? ignore : undefined),
  });
}

async function register(id: string, folder: string, setup: Setup): Promise<Extensions> {
  const registered = noExtensions();
  const declared = listOf(valueAt(readJson(join(folder, "package.json")), ["openclaw", "extensions"]));
  const usual = ["index.ts", "index.js", "index.mjs"].filter((name) => statOf(join(folder, name))).slice(0, 1);
  for (const file of declared.length ? declared : usual) {
    const module = await importCode(resolve(folder, file));
    const plugin = (module.default ?? module) as Record<string, unknown>;
    const start = typeof plugin === "function" ? plugin : (plugin.register ?? plugin.activate);
    if (typeof start !== "function") throw new Error(`${file} exports no register function`);
    await start.call(plugin, pluginApi(id, folder, setup, registered));
  }
  return registered;
}

/** Adds the plugins that config enables. No other plugin's code is imported. */
export async function loadPluginFolders(setup: Setup, into: Extensions): Promise<void> {
  const { enabled, allow = [], deny = [], load, entries = {} } = setup.config.plugins ?? {};
  if (enabled === false) return;
  const named = (load?.paths ?? []).map((path) => expandPath(path, setup.home, setup.configDir));
  const installed = [setup.stateDir, setup.openclawDir, join(setup.workspace, ".openclaw")].map((base) =>
    join(base, "extensions"),
  );
  const seen = new Set<string>();

  for (const root of [...named, ...installed]) {
    const isPlugin = (folder: string): unknown => statOf(join(folder, MANIFEST));
    const folders = isPlugin(root)
      ? [root]
      : namesIn(root)
          .map((name) => join(root, name))
          .filter(isPlugin);
    if (!folders.length && named.includes(root)) {
      const message = `plugins.load.paths names ${root}, which has no ${MANIFEST}.`;
      into.notices.push({
        level: "warning",
        code: "plugin-missing",
        message,
        path: root,
        fix: "Correct the path, or remove it.",
      });
    }
    for (const path of folders) {
      const manifest = await guarded({ owner: `The plugin at ${path}`, path }, timeoutOf(setup), into.notices, () => {
        const parsed = readJson(join(path, MANIFEST));
        const id = valueAt(parsed, ["id"]);
        if (typeof id !== "string") throw new Error(`${MANIFEST} has no id`);
        return { id, skills: listOf(valueAt(parsed, ["skills"])) };
      });
      if (!manifest || seen.has(manifest.id)) continue;
      const { id, skills } = manifest;
      seen.add(id);
      const permitted = !deny.includes(id) && (!allow.length || allow.includes(id));
      if (!permitted || !(entries[id]?.enabled ?? (allow.includes(id) || named.includes(root)))) {
        const fix = `To use it, set plugins.entries.${id}.enabled to true.`;
        into.notices.push({
          level: "info",
          code: "plugin-off",
          message: `The plugin ${id} is not enabled.`,
          path,
          fix,
        });
        continue;
      }
      into.skillFolders.push(...skills.map((folder) => resolve(path, folder)));
      const allowed = timeoutOf(setup) + LOAD_ALLOWANCE_MS;
      const registered = await guarded({ owner: `The plugin ${id}`, path }, allowed, into.notices, () =>
        register(id, path, setup),
      );
      into.bootstrap.push(...(registered?.bootstrap ?? []));
      into.beforePromptBuild.push(...(registered?.beforePromptBuild ?? []));
      into.providers.push(...(registered?.providers ?? []));
    }
  }
}
