import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const PEERS = { pi: ["@earendil-works/pi-coding-agent", "1.11.0"], openclaw: ["openclaw", "2026.9.6"] };

export const PEERS_DIR = process.env.PROEM_BENCH_PEERS ?? fileURLToPath(new URL("../.cache/peers", import.meta.url));

export const peerRoot = (name) => join(PEERS_DIR, name, "node_modules", PEERS[name][0]);

export function installPeers() {
  if (Number.parseInt(process.versions.node, 10) < 24)
    throw new Error("The peers need Node 24. Run the benchmark with it.");
  for (const [name, [id, version]] of Object.entries(PEERS)) {
    if (existsSync(peerRoot(name))) continue;
    console.error(`Installing ${name} ${version}.`);
    execFileSync("npm", [
      "install",
      "--silent",
      "--ignore-scripts",
      "--prefix",
      join(PEERS_DIR, name),
      `${id}@${version}`,
    ]);
  }
}
