// Each hand-made speed-up, with and without. One that no longer pays is to be deleted.
import { cpSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { bundleCommand, shared } from "../../scripts/build/command.mjs";
import { oneChunk } from "../../scripts/build/one-chunk.mjs";
import { englishOnly, ownHeaders } from "../../scripts/build/patches.mjs";
import { startSubject } from "../subjects.mjs";
import {
  BIN,
  cleanEnv,
  folder,
  mapValues,
  median,
  node,
  printTable,
  put,
  ROOT,
  sample,
  startModel,
  timed,
} from "../support.mjs";
import { generateWorkspace } from "../workspace.mjs";

const replaced = (file, contents) => ({
  name: file,
  setup: (bundler) => bundler.onLoad({ filter: new RegExp(`src.cli.${file}\\.ts$`) }, () => ({ contents })),
});

/** A copy of the command that was bundled with other plugins. */
async function commandWith(plugins) {
  const root = folder();
  for (const name of ["package.json", "dist/cli.js", "dist/o200k.cjs"]) cpSync(join(ROOT, name), join(root, name));
  symlinkSync(join(ROOT, "node_modules"), join(root, "node_modules"));
  put(join(root, "dist/command.cjs"), (await bundleCommand(plugins)).contents);
  return join(root, "dist/cli.js");
}

/** Times the import of a copy of the library that was bundled with these plugins. */
async function importWith(plugins) {
  const outdir = folder({ "package.json": { type: "module" } });
  const banner = { js: "const require = process.getBuiltinModule;" };
  const entryPoints = [join(ROOT, "src/index.ts")];
  await build({ ...shared, entryPoints, outdir, banner, plugins, format: "esm", splitting: true, write: true });
  return printed(timing("", `await import(${JSON.stringify(join(outdir, "index.js"))})`));
}

/** What a fresh process prints, as a number. */
const printed = (script, env) => async () =>
  Number((await node(["--input-type=module", "-e", script], { cwd: ROOT, env: env ?? cleanEnv() })).stdout);

const timing = (before, work) =>
  `${before}; const start = performance.now(); ${work}; console.log(performance.now() - start)`;

export async function speedUps() {
  const [model, workspace] = [await startModel(), generateWorkspace()];
  const toRequest = (bin, cache = folder()) => {
    const subject = startSubject("proem", { model, workspace, bin, env: { XDG_CACHE_HOME: cache } });
    return async () => {
      const start = performance.now();
      await subject.turn({ message: "Hello" });
      return model.requests.at(-1).at - start;
    };
  };

  const line = (n) =>
    JSON.stringify({ model: "m", messages: [{ role: "user", content: `Note ${n}. `.repeat(20_000) }] });
  const log = put(join(folder(), "log"), Array.from({ length: 200 }, (_, n) => line(n)).join("\n"));
  const peak = `--import=data:text/javascript,process.on("exit",()=>console.error(process.resourceUsage().maxRSS/1024))`;
  const memory = (bin) => async () =>
    Number((await node([peak, bin, "explain", log], { env: cleanEnv() })).stderr.trim().split("\n").at(-1));

  const notes = `const agent = await (await import("proem")).openAgent({ workspace: ${JSON.stringify(generateWorkspace({ scale: 10 }))} })`;
  const search = timing(notes, 'await agent.searchMemory("invoices")');
  const rules = (change) => async () => {
    const agent = await (await import(join(ROOT, "dist/index.js"))).openAgent({
      workspace,
      config: {},
      env: cleanEnv(),
    });
    await change(agent);
    return timed(() => agent.render());
  };

  const pairs = {
    "Cached code: to the request, ms": [toRequest(BIN), toRequest(BIN, put(join(folder(), "not a folder"), ""))],
    "`node:http` in place of `fetch`: to the request, ms": [
      toRequest(BIN),
      toRequest(await commandWith([englishOnly, replaced("quick-fetch", "export const quickFetch = undefined")])),
    ],
    "zod in English only: to the request, ms": [toRequest(BIN), toRequest(await commandWith(ownHeaders))],
    "The library's core in one file: import, ms": [await importWith([oneChunk]), await importWith([])],
    "A packed vocabulary: the first count of tokens, ms": [
      printed(timing('const { countTokens } = await import("proem")', 'await countTokens("Hello")')),
      printed(timing("", '(await import("gpt-tokenizer/encoding/o200k_base")).countTokens("Hello")')),
    ],
    "A stored index: the first search of 3,650 notes, ms": [printed(search, cleanEnv()), printed(search)],
    "Checking files by `stat`: a build, ms": [rules((agent) => agent.render()), rules(() => undefined)],
    "Early garbage collection: `explain` on 40 MB, peak MB": [
      memory(BIN),
      memory(
        await commandWith([
          englishOnly,
          ...ownHeaders,
          replaced("heap", "export const collectGarbageEarly = () => {}, saveMemoryOnceBusy = () => {}"),
        ]),
      ),
    ],
  };
  const rows = {};
  for (const [name, [With, Without]] of Object.entries(pairs))
    rows[name] = mapValues(await sample({ With, Without }, name.includes("request") ? 15 : 3), median);
  model.close();
  printTable("Speed-up", rows);
}
