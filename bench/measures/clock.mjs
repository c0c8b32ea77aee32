import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { anthropicCache } from "../cache.mjs";
import { writeChart } from "../chart.mjs";
import { startProxy, startSubject } from "../subjects.mjs";
import { folder, printTable, put, ROOT, startModel } from "../support.mjs";
import { generateWorkspace, writer } from "../workspace.mjs";

const DAY_MS = 86_400_000;
const START_MS = 7 * 3_600_000;

const messagesAt = (minutes) => minutes.map((minute, index) => ({ minute, remembers: index % 6 === 5 }));
const CHAT = messagesAt([
  0, 2, 3, 16, 17, 52, 55, 56, 68, 205, 207, 226, 262, 263, 266, 301, 478, 479, 488, 514, 517, 681, 683, 722,
]);
const BEATS = Array.from({ length: 24 }, (_, index) => ({ minute: 30 * (index + 1), heartbeat: true }));

const DAYS = {
  "A day of chat": { steps: CHAT },
  "With heartbeats": { steps: [...CHAT, ...BEATS].sort((a, b) => a.minute - b.minute), heartbeatEvery: "30m" },
  "One burst": { steps: messagesAt(Array.from({ length: 20 }, (_, index) => Math.round(1.5 * index))) },
};

const ROWS = [
  ["Proem", "proem", { retention: "auto" }],
  ["pi", "pi"],
  ["pi, one-hour cache", "pi", { retention: "long" }],
  ["OpenClaw", "openclaw"],
  ["OpenClaw, one-hour cache", "openclaw", { retention: "long" }],
  ["OpenClaw through the proxy", "openclaw", { proxied: true }],
];

/** The running total of the bill after each step. Only Proem is shown the shifted clock, since only it acts on one. */
async function play(name, { steps, heartbeatEvery }, { proxied, retention } = {}) {
  const [model, { sentence }, cache] = [await startModel(), writer(), anthropicCache()];
  model.respond = () => ({ text: sentence(120) });
  const workspace = generateWorkspace({ notes: 0 });
  const start = Date.now() - (Date.now() % DAY_MS) + DAY_MS + START_MS;
  const clock = put(join(folder(), "clock"), String(start - Date.now()));
  const env = {
    BENCH_CLOCK: clock,
    NODE_OPTIONS: `--require ${JSON.stringify(join(ROOT, "bench/shifted-clock.cjs"))}`,
  };
  const proxy = proxied ? await startProxy(model, env) : undefined;
  const subject = await startSubject(name, {
    model: { url: (proxy ?? model).url, requests: model.requests },
    env: name === "proem" ? env : {},
    ...{ workspace, retention, heartbeatEvery, resident: true },
  });
  const totals = [];
  for (const [index, { minute, remembers, heartbeat }] of steps.entries()) {
    put(clock, String(start + minute * 60_000 - Date.now()));
    if (remembers) appendFileSync(join(workspace, "MEMORY.md"), `- Order ${index} has shipped.\n`);
    if (heartbeat) model.script.push({ text: "HEARTBEAT_OK" });
    await subject.turn({ heartbeat, message: `Turn ${index}: what is left to do today, and what should come first?` });
    const bills = model.requests.splice(0).map(({ body }) => cache(body, minute).billed);
    totals.push([minute, bills.reduce((sum, bill) => sum + bill, totals.at(-1)?.[1] ?? 0)]);
  }
  for (const one of [subject, proxy]) one?.stop?.();
  model.close();
  return totals;
}

/** The bill on Anthropic's API when caches expire. Nothing here is timed, so the days are played side by side. */
export async function clock(subjects, { chart }) {
  const [rows, series] = [{}, {}];
  for (const [label, name, options] of ROWS.filter(([, name]) => subjects.includes(name))) {
    const days = await Promise.all(Object.values(DAYS).map((day) => play(name, day, options)));
    rows[label] = Object.fromEntries(Object.keys(DAYS).map((day, index) => [day, days[index].at(-1)[1]]));
    series[label] = days[0];
  }
  printTable("The bill, in plain input tokens", rows);
  if (chart) writeChart(chart, series);
}
