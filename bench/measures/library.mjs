import { join } from "node:path";
import { PEERS_DIR } from "../peers.mjs";
import { cleanEnv, median, node, printTable, ROOT, sample } from "../support.mjs";
import { generateWorkspace } from "../workspace.mjs";

export async function library(subjects) {
  const rows = {};
  for (const [skills, language] of [[20], [200], [2000], [700, "ja"]]) {
    const workspace = generateWorkspace({ skills, notes: 0, language });
    const build = (name) => async () => {
      const env = cleanEnv({ PROEM_BENCH_PEERS: PEERS_DIR });
      const { stdout } = await node([join(ROOT, "bench/build-once.mjs"), name, workspace], { env });
      return JSON.parse(stdout.trim().split("\n").at(-1));
    };
    const samples = await sample(Object.fromEntries(subjects.map((name) => [name, build(name)])), 5);
    for (const [name, runs] of Object.entries(samples)) {
      rows[`${name}, ${skills} skills${language ? " in Japanese" : ""}`] = {
        "Import and first build, ms": median(runs.map(({ first }) => first)),
        "Rebuild, ms": median(runs.flatMap(({ rebuilds }) => rebuilds)),
        "Memory, MB": median(runs.map(({ memory }) => memory)),
        "Sees an edit at once": runs.every(({ fresh }) => fresh) ? "yes" : "no",
      };
    }
  }
  printTable("Library", rows);
}
