import { dirname, join, resolve } from "node:path";
import JSON5 from "json5";
import type { Setup } from "../config/setup.js";
import { expandPath } from "../disk/paths.js";
import { readText } from "../disk/read.js";
import { statOf } from "../disk/stamps.js";
import { listSome } from "../text/notice.js";
import { stringsIn, valueAt } from "../text/values.js";
import { type Extensions, type Handler, isBootstrapEvent, noExtensions } from "./extensions.js";
import { foldersOf, guarded, importCode, LOAD_TIMEOUT_MS, timeoutOf, trustsWorkspace } from "./guard.js";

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
      if ([events].flat().some(isBootstrapEvent)) into.bootstrap.push(handler(call));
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

type Start = (api: object) => unknown;

async function importEntries(folder: string): Promise<Start[]> {
  const declared = stringsIn(valueAt(readJson(join(folder, "package.json")), ["openclaw", "extensions"]));
  const usual = ["index.ts", "index.js", "index.mjs"].filter((name) => statOf(join(folder, name))).slice(0, 1);
  const starts: Start[] = [];
  for (const file of declared.length ? declared : usual) {
    const module = await importCode(resolve(folder, file));
    const plugin = (module.default ?? module) as Record<string, unknown>;
    const start = typeof plugin === "function" ? plugin : (plugin.register ?? plugin.activate);
    if (typeof start !== "function") throw new Error(`${file} exports no register function`);
    starts.push((api) => start.call(plugin, api));
  }
  return starts;
}

/** Keeps what a plugin registers only if all of its entry points succeed. */
async function register(id: string, path: string, setup: Setup, into: Extensions): Promise<void> {
  const about = { owner: `The plugin ${id}`, path };
  const registered = noExtensions();
  for (const start of (await guarded(about, LOAD_TIMEOUT_MS, into.notices, () => importEntries(path))) ?? []) {
    const succeeded = await guarded(about, timeoutOf(setup), into.notices, async () => {
      await start(pluginApi(id, path, setup, registered));
      return true;
    });
    if (!succeeded) return;
  }
  into.bootstrap.push(...registered.bootstrap);
  into.beforePromptBuild.push(...registered.beforePromptBuild);
  into.providers.push(...registered.providers);
}

function readManifest(folder: string): { id: string; skills: string[]; isChannel: boolean } {
  const manifest = readJson(join(folder, MANIFEST));
  const id = valueAt(manifest, ["id"]);
  if (typeof id !== "string") throw new Error(`${MANIFEST} has no id`);
  const list = (key: string): string[] => stringsIn(valueAt(manifest, [key]));
  return { id, skills: list("skills"), isChannel: list("channels").length > 0 };
}

/** Adds the plugins that config enables. No other plugin's code is imported. */
export async function loadPluginFolders(setup: Setup, into: Extensions): Promise<void> {
  const { enabled, allow = [], deny = [], load, entries = {} } = setup.config.plugins ?? {};
  if (enabled === false) return;
  const { notices } = into;
  const named = (load?.paths ?? [])
    .map((path) => expandPath(path, setup.home, setup.configDir))
    .map((path) => (statOf(path)?.isFile() ? dirname(path) : path));
  const bases = [setup.stateDir, setup.openclawDir, trustsWorkspace(setup) ? join(setup.workspace, ".openclaw") : []];
  const seen = new Set<string>();

  for (const root of [...named, ...bases.flat().map((base) => join(base, "extensions"))]) {
    const folders = foldersOf(root, notices).filter((folder) => statOf(join(folder, MANIFEST)));
    if (!folders.length && named.includes(root)) {
      const message = `plugins.load.paths names ${root}, which has no ${MANIFEST}.`;
      const fix = "Correct the path, or remove it.";
      notices.push({ level: "warning", code: "plugin-missing", message, path: root, fix });
    }
    for (const path of folders[0] === root ? [root] : folders) {
      const about = { owner: `The plugin at ${path}`, path };
      const manifest = await guarded(about, LOAD_TIMEOUT_MS, notices, () => readManifest(path));
      if (!manifest || seen.has(manifest.id)) continue;
      const { id, skills, isChannel } = manifest;
      seen.add(id);
      const off = (reason: string): unknown =>
        notices.push({ level: "info", code: "plugin-off", message: `The plugin ${id} does not run: ${reason}.`, path });
      if (deny.includes(id)) off("it is in plugins.deny");
      else if (allow.length && !allow.includes(id)) off("it is not in plugins.allow");
      else if (!(entries[id]?.enabled ?? (allow.includes(id) || named.includes(root)))) {
        off(`plugins.entries.${id}.enabled is not true`);
      } else {
        into.skillFolders.push(...skills.map((folder) => resolve(path, folder)));
        if (isChannel) off("it is a chat channel, so only its skills are used");
        else await register(id, path, setup, into);
      }
    }
  }
  // OpenClaw ships most of the plugins that a config enables, so their absence is no error.
  const names = Object.keys(entries).filter((id) => entries[id]?.enabled && !seen.has(id));
  if (names.length) {
    const message = `These enabled plugins were not found, and do not run: ${listSome(names)}.`;
    notices.push({ level: "info", code: "plugin-missing", message, names });
  }
}
