import { execFile } from "node:child_process";
import { mkdtempSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { createJiti } from "jiti";

export const ROOT = dirname(dirname(fileURLToPath(import.meta.url)));
export const BIN = join(ROOT, "dist/cli.js");

const scratch = realpathSync(mkdtempSync(join(tmpdir(), "b")));
process.env.PROEM_TEST_ROOT = scratch;
process.once("exit", () => rmSync(scratch, { recursive: true, force: true, maxRetries: 5 }));

// The benchmark shares the tests' loopback model and database. Vitest does not load outside a test run.
const vitest = { vi: { waitUntil: (ready) => until("PostgreSQL", ready) } };
const jiti = createJiti(import.meta.url, { fsCache: false, virtualModules: { vitest } });
const fromTests = (name) => jiti.import(`../test/support/${name}.ts`);
export const { folder, put, skillFile } = await fromTests("files");
export const { startModel } = await fromTests("model");
export const startPostgres = async () => (await fromTests("postgres")).startPostgres();
export const { wireBlocks } = await fromTests("wire");

/** A scratch home and nothing else of this machine's, so that no program finds a real key or setting. */
export const cleanEnv = (more = {}) => ({
  HOME: folder(),
  TMPDIR: scratch,
  XDG_CACHE_HOME: join(scratch, "cache"),
  PATH: `${dirname(process.execPath)}:/usr/bin:/bin`,
  LANG: "C.UTF-8",
  TZ: "UTC",
  ...more,
});

export function node(args, options) {
  const done = promisify(execFile)(process.execPath, args, { timeout: 180_000, maxBuffer: 2 ** 28, ...options });
  done.child.stdin.end();
  return done;
}

/** The most that a process has held in memory, in MB. Only Linux tells. */
export const peakMemory = (pid) =>
  process.platform === "linux"
    ? readFileSync(`/proc/${pid}/status`, "utf8").match(/VmHWM:\s*(\d+)/)[1] / 1024
    : "unknown";

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

export async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** Each measure's samples. The measures take turns, so that noise hits them alike. */
export async function sample(measures, rounds) {
  const samples = Object.fromEntries(Object.keys(measures).map((name) => [name, []]));
  for (let round = 0; round < rounds; round++) {
    for (const [name, measure] of Object.entries(measures)) samples[name].push(await measure(round));
  }
  return samples;
}

export const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value, key)]));

export async function until(what, ready) {
  for (const start = Date.now(); !(await ready()); await sleep(50)) {
    if (Date.now() - start > 120_000) throw new Error(`Timed out waiting for ${what}.`);
  }
}

const cell = (value) =>
  typeof value === "number"
    ? value.toLocaleString("en-US", { maximumFractionDigits: value < 20 ? 1 : 0 })
    : (value ?? "");

/** Prints `{ row: { column: value } }` as a Markdown table. */
export function printTable(title, rows) {
  const columns = [...new Set(Object.values(rows).flatMap(Object.keys))];
  const line = (cells) => console.log(`| ${cells.join(" | ")} |`);
  console.log();
  line([title, ...columns]);
  line(["---", ...columns.map(() => "---:")]);
  for (const [name, row] of Object.entries(rows)) line([name, ...columns.map((column) => cell(row[column]))]);
}
