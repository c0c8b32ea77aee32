import { appendFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { score } from "../cache.mjs";
import { startSubject } from "../subjects.mjs";
import { folder, printTable, put, ROOT, skillFile, startModel } from "../support.mjs";
import { generateWorkspace, writer } from "../workspace.mjs";

const append = (file, line) => ({
  expect: line,
  edit: (dir) => appendFileSync(join(dir, file), `- ${line}\n`),
});
const insert = (file, line) => ({
  expect: line,
  edit(dir) {
    const lines = readFileSync(join(dir, file), "utf8").split("\n");
    put(join(dir, file), lines.toSpliced(lines.length >> 1, 0, `- ${line}`).join("\n"));
  },
});
const skill = (description) => ({
  expect: description,
  edit: (dir) => put(join(dir, "skills/tide-times/SKILL.md"), skillFile("tide-times", description)),
});
const heartbeat = { heartbeat: true };
const extra = "The owner is on a train, so send no links.";

const STEPS = [
  {},
  {},
  { call: { name: "read", input: { path: "TOOLS.md" } } },
  {},
  append("MEMORY.md", "The dentist moved to the ninth."),
  {},
  insert("USER.md", "Has taken up rowing."),
  skill("Look up high and low tide for a harbour."),
  {},
  heartbeat,
  {},
  skill("Look up tides and currents for a harbour or beach."),
  append("MEMORY.md", "The spare key is with the neighbours."),
  { midnight: true },
  {},
  { extra, expect: extra },
  {},
  { channel: "telegram" },
  {},
  insert("AGENTS.md", "Confirm any payment over fifty euros."),
  {},
  heartbeat,
  append("MEMORY.md", "The boiler is serviced each October."),
  {},
];

async function play(name, api) {
  const model = await startModel();
  const { sentence } = writer();
  model.respond = () => ({ text: sentence(120) });
  const workspace = generateWorkspace({ notes: 0 });
  const midnight = put(join(folder(), "midnight"), "Infinity");
  const env = {
    BENCH_MIDNIGHT: midnight,
    NODE_OPTIONS: `--require ${JSON.stringify(join(ROOT, "bench/midnight.cjs"))}`,
  };
  const subject = await startSubject(name, { api, model, workspace, env, resident: true });
  let stale = 0;
  for (const [index, step] of STEPS.entries()) {
    step.edit?.(workspace);
    if (step.midnight) put(midnight, String(Date.now()));
    if (step.call) model.script.push({ call: step.call });
    if (step.heartbeat) model.script.push({ text: "HEARTBEAT_OK" });
    await subject.turn({ ...step, message: `Turn ${index}: what is left to do today, and what should come first?` });
    if (step.expect && !model.requests.at(-1).raw.includes(step.expect)) stale++;
  }
  subject.stop?.();
  model.close();

  const scores = score(
    api,
    model.requests.map(({ body }) => body),
  );
  const sum = (list, pick) => list.reduce((total, one) => total + pick(one), 0);
  return {
    "First request": scores[0].processed,
    "Processed later": sum(scores.slice(1), ({ processed }) => processed),
    Billed: sum(scores, ({ processed, cached }) => 1.25 * processed + 0.1 * cached),
    "Stale edits": stale,
  };
}

export async function day(subjects) {
  const rows = {};
  for (const [api, cache] of [
    ["anthropic-messages", "cache marks"],
    ["openai-completions", "local prefix"],
  ])
    for (const name of subjects) rows[`${name}, ${cache}`] = await play(name, api);
  printTable("A day of edits, in tokens", rows);
}
