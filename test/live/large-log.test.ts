import { createWriteStream, readFileSync } from "node:fs";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { expect, test } from "vitest";
import { proem } from "../support/cli.js";
import { folder, put } from "../support/files.js";

const BYTES = 500e6;
const prose = (seed, lines) =>
  Array.from(
    { length: lines },
    (_, n) => `Note ${seed}.${n}: the café's rye sells out by noon — bake ${n} more.\n\n`,
  ).join("");

/** Conversations take turns, and each request has a new time in its system text, so that every one is a break. */
function* log({ conversations, systemLines, messageLines, turns }) {
  const rules = prose("rules", systemLines);
  const histories = Array.from({ length: conversations }, () => []);
  for (let n = 0, bytes = 0; bytes < BYTES; n++) {
    const messages = histories[n % conversations];
    if (messages.length > 2 * turns) messages.length = 0;
    if (messages.length) messages.push({ role: "assistant", content: prose(`reply ${n}`, messageLines) });
    messages.push({ role: "user", content: prose(n, 1) });
    const system = `## Clock\nTick ${n}\n\n${rules}`;
    const line = `${JSON.stringify({ model: "claude-sonnet-4-6", system, messages, cache_control: { type: "ephemeral" } })}\n`;
    bytes += Buffer.byteLength(line);
    yield line;
  }
}

test.each([
  ["usual requests", { conversations: 20, systemLines: 700, messageLines: 10, turns: 40 }],
  ["large requests", { conversations: 10, systemLines: 700, messageLines: 1000, turns: 30 }],
  ["small requests", { conversations: 300, systemLines: 60, messageLines: 2, turns: 8 }],
])("explain reads 500 MB of %s in under 300 MB of memory", async (_, shape) => {
  const [path, peak] = [join(folder(), "log.jsonl"), join(folder(), "peak")];
  await pipeline(log(shape), createWriteStream(path));
  const gauge = put(
    join(folder(), "gauge.cjs"),
    `process.on("exit", () => require("fs").writeFileSync(${JSON.stringify(peak)}, String(process.resourceUsage().maxRSS)));`,
  );
  const { code, stdout } = await proem(["explain", path, "--json"], { env: { NODE_OPTIONS: `--require ${gauge}` } });
  const report = JSON.parse(stdout);

  expect(code).toBe(0);
  expect(report.causes).toMatchObject([
    { cause: 'the system text changed under "Clock"', breaks: report.requests - 1 },
  ]);
  expect(Number(readFileSync(peak, "utf8")) * 1024).toBeLessThan(300e6);
});
