// node scripts/upgrade-fixtures.mjs FOLDER
// Makes release 0.1.0, built in FOLDER, play test/upgrade/scenarios.ts, and keeps what it stored and sent.
// It needs PostgreSQL, as the live tests do.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { hostname, tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { createJiti } from "jiti";

const MIN_PART_CHARS = 60;

assert(process.argv[2], "Name the folder of a built 0.1.0.");
const installed = realpathSync(process.argv[2]);
const scratch = realpathSync(mkdtempSync(join(tmpdir(), "proem-")));
process.once("exit", () => rmSync(scratch, { recursive: true, force: true }));
for (const name of Object.keys(process.env)) if (!/^(PATH|PROEM_LIVE_.*)$/.test(name)) delete process.env[name];
Object.assign(process.env, { HOME: scratch, PROEM_TEST_ROOT: scratch, TZ: "UTC" });

/** The tests' support takes only this from Vitest, which does not load outside a test run. */
const vi = {
  async waitUntil(check) {
    for (let tries = 0; !(await check()); await sleep(50)) assert(++tries < 900, "Timed out.");
  },
};
const jiti = createJiti(import.meta.url, { fsCache: false, virtualModules: { vitest: { vi } } });
const { folder, put } = await jiti.import("../test/support/files.ts");
const { startPostgres } = await jiti.import("../test/support/postgres.ts");
const { bytesOf, cacheKey, FIXTURES, placeholders, readFixture, sha256 } =
  await jiti.import("../test/upgrade/fixture.ts");
const { startPlayer } = await jiti.import("../test/upgrade/player.ts");
const { FILES, SCENARIOS } = await jiti.import("../test/upgrade/scenarios.ts");

const built = (name) => import(pathToFileURL(join(installed, "dist", name)));
const release = { ...(await built("index.js")), ...(await built("ai-sdk.js")), converse };

/** One request to `proem serve`, which is started for it. */
async function converse({ home, config, workspace }, messages, { account, senderId, senderName, ...facts }) {
  const args = [join(installed, "dist/cli.js"), "serve", "--port", "0", "--config", config, "--workspace", workspace];
  const token = "token-for-tests-only";
  const env = { HOME: home, XDG_CACHE_HOME: join(scratch, "cache"), TZ: "UTC", PROEM_TOKEN: token };
  const server = spawn(process.execPath, args, { env, stdio: ["ignore", "pipe", "inherit"] });
  const closed = once(server, "close");
  try {
    let url;
    for await (const line of createInterface({ input: server.stdout })) {
      url = JSON.parse(line).url;
      if (url) break;
    }
    server.stdout.resume();
    const fields = { ...facts, user: account, sender_id: senderId, sender_name: senderName };
    const response = await fetch(`${url}/v1/chat/completions`, {
      method: "POST",
      headers: { authorization: `Bearer ${token}` },
      body: JSON.stringify({ model: "main", messages, ...fields }),
    });
    const { error, choices, proem } = await response.json();
    assert.ifError(error);
    return { ...proem, content: choices[0].message.content };
  } finally {
    server.kill();
    await closed;
  }
}

const filesIn = (root, read) =>
  Object.fromEntries(
    readdirSync(root, { recursive: true })
      .filter((name) => statSync(join(root, name)).isFile())
      .map((name) => [name, read(readFileSync(join(root, name), "utf8"), name)]),
  );

function parseStored(text, name) {
  const records = name.endsWith(".jsonl") && text.trimEnd().split("\n").map(JSON.parse);
  const content = records || (name.endsWith(".json") ? JSON.parse(text) : text);
  assert.equal(bytesOf(name, content), text);
  return content;
}

/** The start of a request's system text that its cache key was made from. */
function stableHalf({ input, messages = input, prompt_cache_key }) {
  const [{ content }] = messages;
  const starts = [...content.matchAll(/\n\n/g)].map(({ index }) => content.slice(0, index));
  return starts.find((start) => cacheKey(start) === prompt_cache_key);
}

async function record(name, scenario) {
  const t = await startPlayer(release, scenario, folder({ ...FILES, ...scenario.files }));
  await t.open();
  await scenario.past(t);
  const store = filesIn(join(t.home, ".proem/sessions"), parseStored);
  const records = Object.values(store).filter(Array.isArray).flat();
  assert(
    records.every(({ v }) => v === 1),
    `${installed} does not store format 1.`,
  );
  const state = { at: Date.now(), files: filesIn(t.workspace, String), kept: structuredClone(t.kept), store };
  const count = t.model.requests.length;
  for (let turn = 0; turn < 2; turn++) await scenario.next(t);
  await t.close();

  const bodies = t.model.requests.map(({ body }) => body);
  for (const { raw, body } of t.model.requests) assert.equal(JSON.stringify(body), raw);
  const texts = [...bodies, ...records.map(({ values }) => values?.harness?.layers).filter(Boolean)];
  const hashes = records.flatMap(({ request }) => request?.sha256 ?? []);
  const hashed = hashes.map((hash) => texts.find((text) => sha256(JSON.stringify(text)) === hash));
  const prompts = [...new Set(bodies.filter((body) => body.prompt_cache_key).map(stableHalf))];
  const exact = { name, ...state, sent: bodies.slice(0, count), next: bodies.slice(count), hashed, prompts };

  const values = placeholders(t.workspace, installed);
  let text = JSON.stringify(exact);
  for (const [index, hash] of hashes.entries()) text = text.replaceAll(hash, `{{sha256:${index}}}`);
  for (const [index, prompt] of prompts.entries()) text = text.replaceAll(cacheKey(prompt), `{{key:${index}}}`);
  for (const [key, value] of Object.entries(values)) text = text.replaceAll(value, `{{${key}}}`);
  for (const own of [scratch, process.cwd(), process.execPath, t.model.url, `=${hostname()}`])
    assert(!text.includes(own), `"${name}" holds ${own}.`);
  return { exact, values, portable: JSON.parse(text) };
}

/** Writes the scenarios with each value that occurs twice moved to a line of its own. */
function write(scenarios) {
  const counts = new Map();
  JSON.stringify(scenarios, (_, value) => {
    const text = JSON.stringify(value);
    counts.set(text, (counts.get(text) ?? 0) + 1);
    return counts.get(text) > 1 ? null : value;
  });
  const [lines, parts] = [new Map(), []];
  const pack = (root) =>
    JSON.stringify(root, (key, value) => {
      const text = JSON.stringify(value);
      if (!key || text.length < MIN_PART_CHARS || !(counts.get(text) > 1)) return value;
      if (!lines.has(text)) lines.set(text, parts.push(pack(value)));
      return `{{${lines.get(text)}}}`;
    });
  put(join(FIXTURES, "scenarios.jsonl"), `${scenarios.map(pack).join("\n")}\n`);
  put(join(FIXTURES, "parts.jsonl"), `${parts.join("\n")}\n`);
}

/** The statements with which 0.1.0 makes its tables and writes awkward text. */
async function recordPostgres() {
  const postgres = await startPostgres();
  const { prototype } = createRequire(join(installed, "dist/index.js"))("pg").Client;
  const [{ query }, statements] = [prototype, []];
  const sample = 'A \\n "quote" \0 \ud800 東京\n';
  try {
    const store = release.postgresStore((await postgres.database()).url);
    prototype.query = function (statement, values) {
      statements.push({ text: statement.text ?? statement, values: statement.values ?? values });
      return query.call(this, statement, values);
    };
    await store.lock(sample, async (lease) => [await lease.append(sample), await lease.put(sample)]);
    await store.close();
  } finally {
    prototype.query = query;
    await postgres.remove();
  }
  const writes = statements.filter(({ text }) => /\b(CREATE|INSERT)\b/.test(text));
  const [append, document] = writes.splice(-2);
  const fixture = { schema: writes, sample, append, put: document };
  put(join(FIXTURES, "postgres.json"), `${JSON.stringify(fixture, null, 2)}\n`);
}

await recordPostgres();
const recorded = [];
for (const [name, scenario] of Object.entries(SCENARIOS)) {
  console.log(name);
  recorded.push(await record(name, scenario));
}
write(recorded.map(({ portable }) => portable));
for (const { exact, values } of recorded)
  assert.equal(JSON.stringify(readFixture(exact.name, values)), JSON.stringify(exact), `"${exact.name}" was changed.`);
