import { resolve } from "node:path";

const AGENT_KEYS = ["defaults", "list.*", "entries.*"].flatMap((agent) => [
  `agents.${agent}.workspace`,
  `agents.${agent}.repoRoot`,
]);

const PATH_KEYS = [
  ...AGENT_KEYS,
  "skills.load.extraDirs.*",
  "skills.load.bundledDir",
  "plugins.load.paths.*",
  "hooks.internal.load.extraDirs.*",
  "mcp.servers.*.cwd",
  "secrets.providers.*.path",
  "host.docsPath",
  "host.sourcePath",
].map((key) => key.split("."));

function anchor(parent: unknown, [step = "", ...rest]: string[], folder: string): void {
  if (typeof parent !== "object" || !parent) return;
  for (const [key, value] of Object.entries(parent)) {
    if (step !== "*" && step !== key) continue;
    if (rest.length) anchor(value, rest, folder);
    else if (typeof value === "string" && /^[^~$]/.test(value)) Reflect.set(parent, key, resolve(folder, value));
  }
}

/** Makes a file's relative paths absolute, so that they keep their meaning when another file is laid over it. */
export function anchorPaths(config: unknown, folder: string): void {
  for (const key of PATH_KEYS) anchor(config, key, folder);
}
