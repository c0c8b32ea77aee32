// Each folder of src/ may import only from those listed before it, and the prompt builder must stay pure.
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, sep } from "node:path";

const LAYERS = [
  "text",
  "prompt",
  "disk",
  "config",
  "workspace",
  "skills",
  "plugins",
  "session",
  "models",
  "tools",
  "runtimes",
  "inspect",
  "agent",
  "server",
  "cli",
];
const PURE = ["text", "prompt"];

const layerOf = (file) => (file.includes(sep) ? LAYERS.indexOf(file.split(sep)[0]) : LAYERS.length);

function faultsIn(file) {
  if (layerOf(file) < 0) return [`${file}: its folder is not a listed layer`];
  const source = readFileSync(join("src", file), "utf8");
  return [...source.matchAll(/(?:from |import\(|import )"([^"]+)"/g)].flatMap(([, target]) => {
    const upward = target.startsWith(".") && layerOf(join(dirname(file), target)) > layerOf(file);
    const impure = target.startsWith("node:") && PURE.includes(LAYERS[layerOf(file)]);
    return upward || impure ? [`${file}: may not import ${target}`] : [];
  });
}

const files = readdirSync("src", { recursive: true }).filter((file) => file.endsWith(".ts"));
const faults = files.flatMap(faultsIn);
console.log(faults.join("\n") || `Imports point the right way in ${files.length} files.`);
process.exitCode = faults.length ? 1 : 0;
