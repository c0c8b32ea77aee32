// The real programs that live tests run, from conda-forge.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { vi } from "vitest";

/** The path of a program in a folder of .cache/, into which the package `spec` is installed if need be. */
export function condaProgram(folder, spec, name) {
  const prefix = fileURLToPath(new URL(`../../.cache/${folder}`, import.meta.url));
  const program = join(prefix, "bin", name);
  if (existsSync(program)) return program;
  try {
    const args = ["create", "-y", "-q", "-p", prefix, "-c", "conda-forge", spec];
    execFileSync("micromamba", args, { env: globalThis.realEnvironment });
  } catch (cause) {
    throw new Error(`This test needs ${name}, and could not install ${spec}. Put micromamba on PATH.`, { cause });
  }
  return program;
}

/** Starts a server, and gives its process once `healthUrl` answers. */
export async function startServer(program, args, healthUrl, options = {}) {
  const server = spawn(program, args, options);
  let log = "";
  for (const stream of [server.stdout, server.stderr]) stream.on("data", (text) => (log += text));
  await once(server, "spawn");
  const ready = async () => {
    if (server.exitCode !== null || server.signalCode) throw new Error(`${program} ended:\n${log.slice(-2000)}`);
    return (await fetch(healthUrl).catch(() => undefined))?.ok;
  };
  await vi.waitUntil(ready, { timeout: 120_000, interval: 100 }).catch((error) => {
    server.kill("SIGKILL");
    throw error;
  });
  return server;
}
