import { spawnSync } from "node:child_process";
import { resolve } from "node:path";

const OPTIONS = "--strict --module nodenext --target es2023 --types node --pretty false".split(" ");

/** Compiles as a user would, with declaration files checked too. Gives tsc's errors, or "" if it succeeds. */
export function typeErrors(cwd, ...args) {
  const { status, stdout, stderr, error } = spawnSync(
    resolve("node_modules/.bin/tsc"),
    [...OPTIONS, "--typeRoots", resolve("node_modules/@types"), ...args],
    { cwd, encoding: "utf8" },
  );
  return status === 0 ? "" : stdout || stderr || `tsc failed: ${error ?? status}`;
}
