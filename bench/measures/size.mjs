import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { PEERS_DIR } from "../peers.mjs";
import { folder, printTable, ROOT } from "../support.mjs";

const run = (program, args, cwd) => execFileSync(program, args, { cwd, encoding: "utf8" }).trim();

function installProem() {
  const target = folder({ "package.json": {} });
  const tarball = run("npm", ["pack", "--silent", "--ignore-scripts", "--pack-destination", target], ROOT)
    .split("\n")
    .at(-1);
  run("npm", ["install", "--silent", "--ignore-scripts", `./${tarball}`], target);
  return target;
}

export function size(subjects) {
  const megabytes = (name) =>
    Number.parseInt(run("du", ["-sk", "node_modules"], name === "proem" ? installProem() : join(PEERS_DIR, name)), 10) /
    1024;
  printTable("Installed size", Object.fromEntries(subjects.map((name) => [name, { MB: megabytes(name) }])));
}
