// Checks the shape of src/: which folder may import which, and that no files import each other in a circle.
import { readdirSync, readFileSync } from "node:fs";
import { posix } from "node:path";

const root = process.argv[2] ?? "src";

/** A folder may import only from those before it. The entry points, which lie in no folder, come after `agent`. */
const LAYERS = [
  ..."text ledger wire prompt tokens search disk net config workspace skills plugins store session models".split(" "),
  ..."proxy tools assemble turn drivers background inspect agent . server cli".split(" "),
];
/** These use no module of Node's. */
const PURE = ["text", "ledger", "wire", "prompt"];
/** These use Proem as any other program would, apart from plumbing that knows nothing of agents. */
const PROGRAMS = ["server", "cli"];
const PLUMBING = ["text", "disk", "net"];

const folderOf = (file) => (file.includes("/") ? file.split("/")[0] : ".");

/** Type imports and dynamic ones count too. */
const importsOf = (file) =>
  [...readFileSync(`${root}/${file}`, "utf8").matchAll(/(?:from |import\(|import )\s*"([^"]+)"/g)].map(([, target]) =>
    target.startsWith(".") ? posix.join(posix.dirname(file), target).replace(/\.js$/, ".ts") : target,
  );

const files = readdirSync(root, { recursive: true }).filter((file) => file.endsWith(".ts"));
const graph = new Map(files.map((file) => file.replaceAll("\\", "/")).map((file) => [file, importsOf(file)]));

function mayImport(file, target) {
  const [from, to] = [folderOf(file), folderOf(target)];
  if (!graph.has(target)) return !(target.startsWith("node:") && PURE.includes(from));
  if (PROGRAMS.includes(from) && ![...PROGRAMS, ...PLUMBING].includes(to)) return target === "index.ts";
  return LAYERS.indexOf(to) <= LAYERS.indexOf(from);
}

const faults = [];
const visited = new Set();

function visit(file, trail) {
  if (trail.includes(file)) faults.push(`A cycle: ${[...trail.slice(trail.indexOf(file)), file].join(" > ")}`);
  if (!graph.has(file) || visited.has(file)) return;
  visited.add(file);
  if (!LAYERS.includes(folderOf(file))) faults.push(`${file}: its folder is not a listed layer`);
  for (const target of graph.get(file)) {
    if (!mayImport(file, target)) faults.push(`${file}: may not import ${target}`);
    visit(target, [...trail, file]);
  }
}

for (const file of graph.keys()) visit(file, []);
console.log(faults.join("\n") || `Imports point the right way in ${graph.size} files, with no cycle.`);
process.exitCode = faults.length ? 1 : 0;
