// Writes or checks the committed snapshots of three Codex turns, and refreshes the pin of Codex's model prompt.
import { createHash } from "node:crypto";
import { cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { createJiti } from "jiti";

const inRepository = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));
const json = (value) => JSON.stringify(value, null, 2);
const stored = (path) => (existsSync(path) ? readFileSync(path, "utf8").replaceAll("\r\n", "\n") : "");

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    catalog: { type: "string" },
    fixtures: { type: "string", default: inRepository("test/fixtures/agents/prompt-snapshots") },
  },
});
const FOLDER = join(values.fixtures, "codex-runtime-happy-path");
const PIN = join(values.fixtures, "codex-pin.json");
const pin = JSON.parse(stored(PIN));

// From the source, so that a stale build cannot hide a change.
const load = (path) => createJiti(import.meta.url).import(inRepository(`src/${path}.ts`));

/** The parameters, with each text that has a layer of its own replaced by that layer's name. */
const withoutTexts = (parameters, layers) =>
  JSON.stringify(
    parameters,
    (key, value) => {
      const layer = layers.find(({ text }) => text === value);
      return layer ? `(${layer.name})` : key === "dynamicTools" ? "(Dynamic tools)" : value;
    },
    2,
  );

const pinned = (what, { bytes, sha256 }) => `Codex's own ${what}, pinned: ${bytes} bytes, SHA-256 ${sha256}`;

async function snapshots() {
  const { openAgent } = await load("index");
  const { SNAPSHOT_TURNS, snapshotPage } = await load("cli/snapshot-page");
  const home = mkdtempSync(join(tmpdir(), "proem-"));
  const workspace = join(home, "workspace");
  cpSync(join(values.fixtures, "workspace"), workspace, { recursive: true });
  const config = {
    agents: { defaults: { harness: "codex", model: `openai/${pin.model}`, userTimezone: "Europe/Lisbon" } },
  };
  const agent = await openAgent({ workspace, config, env: { HOME: home, USERPROFILE: home } });
  const files = {};
  try {
    for (const [name, request] of Object.entries(SNAPSHOT_TURNS)) {
      const { layers, parameters, tools, nativeTools } = await agent.snapshot(request);
      const specs = `dynamic-tools.${request.chat === "group" ? "group" : "owner"}.json`;
      const text = `${json(tools)}\n`;
      if ((files[specs] ?? text) !== text) throw new Error(`The ${name} turn must have the tools of the other turns.`);
      files[specs] = text;
      files[`${name}.md`] = snapshotPage(`Codex turn: ${name}`, [
        { name: "thread/start", text: withoutTexts({ ...parameters.thread, dynamicTools: [] }, layers) },
        { name: "turn/start", text: withoutTexts(parameters.turn, layers) },
        { name: "Model prompt", text: pinned(`prompt for ${pin.model}`, pin.prompt) },
        { name: "Permissions", text: pinned("permission text", pin.permissions[nativeTools ? "ownTools" : "noTools"]) },
        ...layers,
        { name: "Dynamic tools", text: `${specs}: ${tools.map((tool) => tool.name).join(", ")}` },
      ]);
    }
  } finally {
    rmSync(home, { recursive: true });
  }
  return files;
}

const COMMANDS = {
  async gen() {
    const files = await snapshots();
    rmSync(FOLDER, { recursive: true, force: true });
    mkdirSync(FOLDER);
    for (const [name, text] of Object.entries(files)) writeFileSync(join(FOLDER, name), text);
    console.log(`Wrote ${Object.keys(files).length} files in ${FOLDER}.`);
  },

  async check() {
    const [files, { snapshotDiff }] = [await snapshots(), await load("cli/snapshot-page")];
    const names = new Set([...Object.keys(files), ...(existsSync(FOLDER) ? readdirSync(FOLDER) : [])]);
    const drifted = [...names].filter((name) => stored(join(FOLDER, name)) !== files[name]);
    for (const name of drifted) console.log(snapshotDiff(name, stored(join(FOLDER, name)), files[name] ?? ""));
    if (drifted.length)
      throw new Error('The snapshots have drifted. Run "npm run prompt:snapshots:gen" and commit them.');
    console.log("The snapshots are current.");
  },

  "sync-codex-model"() {
    const usual = [
      process.env.CODEX_HOME && join(process.env.CODEX_HOME, "models_cache.json"),
      join(homedir(), ".codex/models_cache.json"),
      join(homedir(), "code/codex/codex-rs/models-manager/models.json"),
    ];
    const path = values.catalog ?? usual.find((one) => one && existsSync(one));
    if (!path) return console.log("No Codex catalogue was found, so the pin is unchanged. Name one with --catalog.");
    const entry = JSON.parse(readFileSync(path, "utf8")).models?.find(({ slug }) => slug === pin.model);
    const text = entry?.model_messages?.instructions_template ?? entry?.base_instructions;
    if (!text) throw new Error(`${path} has no prompt for ${pin.model}. Name another catalogue with --catalog.`);
    const prompt = { bytes: Buffer.byteLength(text), sha256: createHash("sha256").update(text).digest("hex") };
    if (prompt.sha256 === pin.prompt.sha256) return console.log(`The pin already matches ${path}.`);
    writeFileSync(PIN, `${json({ ...pin, prompt })}\n`);
    console.log(`Pinned the ${pin.model} prompt from ${path}. Now run "npm run prompt:snapshots:gen".`);
  },
};

if (!Object.hasOwn(COMMANDS, positionals[0])) {
  console.error(`Give one of: ${Object.keys(COMMANDS).join(", ")}.`);
  process.exit(2);
}
try {
  await COMMANDS[positionals[0]]();
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
