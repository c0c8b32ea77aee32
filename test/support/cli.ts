import { spawn } from "node:child_process";
import { fileURLToPath } from "node:url";
import { folder } from "./files.js";

export const BIN = fileURLToPath(new URL("../../dist/cli.js", import.meta.url));

/**
 * Starts the built command, `through` another if given. The promise gives `{ code, stdout, stderr }`, and carries the
 * process as `child`.
 */
export function proem(args, { input = "", env = {}, cwd = folder(), through = [] } = {}) {
  const [program, ...rest] = [...through, process.execPath, BIN, ...args];
  const child = spawn(program, rest, { cwd, env: { ...process.env, ...env } });
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) {
    child[name].setEncoding("utf8").on("data", (text) => {
      output[name] += text;
    });
  }
  child.stdin.on("error", () => {});
  if (input !== null) child.stdin.end(input);
  const done = new Promise((resolve) => child.once("close", (code) => resolve({ code, ...output })));
  return Object.assign(done, { child, output });
}
