// Real agents, unchanged, through a `proem proxy` process to the loopback model.
import { join } from "node:path";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { numbered } from "../support/agent.js";
import { folder, put } from "../support/files.js";
import { startModel } from "../support/model.js";
import { wireText } from "../support/wire.js";
import { installHarnesses } from "./harness-setup.js";
import { claude, codex, installPeers, openclaw, pi, REPLIES, startProxy } from "./proxy-setup.js";

beforeAll(() => {
  installHarnesses();
  installPeers();
});

const AGENTS = { openclaw, pi, claude, codex };
const FILES = ["AGENTS.md", "CLAUDE.md"];
const rulesWith = (line) => `# The bakery\n${line}\n${numbered(300, "Rule")}`;
const STOCK = "7 sacks of rye";
const EDIT = "Rye comes on Friday.";
const QUESTIONS = ["How much rye is left?", "When does more come?", "What should we bake tomorrow?"];

async function newModel() {
  const model = await startModel();
  onTestFinished(() => model.close());
  return model;
}

/** Three turns, of which the first reads a file with a tool. The agent's instructions are edited after it. */
async function talk(setup, model, url) {
  const workspace = folder({ "stock.txt": STOCK });
  for (const name of FILES) put(join(workspace, name), rulesWith("Rye comes on Monday."));
  const say = AGENTS[setup.agent](url, workspace, setup);
  const call = setup.read(join(workspace, "stock.txt"));
  model.script.push({ reasoning: "The list will say.", call }, ...REPLIES.map((text) => ({ text })));
  for (const [turn, question] of QUESTIONS.entries()) {
    if (turn === 1) for (const name of FILES) put(join(workspace, name), rulesWith(EDIT));
    expect(await say(question)).toContain(REPLIES[turn]);
  }
  expect(model.requests).toHaveLength(4);
  expect(wireText(model.requests[1])).toContain(STOCK);
  expect(model.requests.map(({ raw }) => raw.includes(EDIT))).toEqual([false, false, true, true]);
}

async function talkThroughProxy(setup) {
  const model = await newModel();
  const proxy = await startProxy(model.url);
  await talk(setup, model, proxy.url);
  const lines = await proxy.stop();
  expect(lines).toHaveLength(4);
  expect(lines.slice(1).filter((line) => line.includes("miss"))).toEqual([]);
  return model.requests;
}

const read = (path) => ({ name: "read", input: { path } });

// OpenClaw takes many seconds to start, so it runs on one API only.
test.for([
  { agent: "openclaw", api: "anthropic-messages", id: "claude-sonnet-4-6", read },
  { agent: "pi", api: "anthropic-messages", id: "claude-sonnet-4-6", read },
  { agent: "pi", api: "openai-responses", id: "gpt-5.6-sol", read },
  { agent: "pi", api: "openai-completions", id: "qwen", read },
])("$agent on $api keeps its cache after an edit, and the model is told", async (setup, { annotate }) => {
  const [, , edited, last] = await talkThroughProxy(setup);
  await annotate(`read ${edited.usage.cached} of ${edited.usage.input} tokens`);
  for (const request of [edited, last]) {
    expect(wireText(request).match(/<context_update>[\s\S]*?<\/context_update>/g)).toEqual([
      expect.stringContaining(EDIT),
    ]);
    expect(request.usage.cached / request.usage.input).toBeGreaterThan(0.9);
  }
});

/** In tokens at the plain price of input. One long-lived mark prices all that a request writes as long-lived. */
function billOf({ raw, usage: { input, cached, written } }) {
  const writing = /"ttl":"\d+h"/.test(raw) ? 2 : 1.25;
  return 0.1 * cached + writing * written + (input - cached - written);
}

const totalOf = (requests) => Math.round(requests.reduce((sum, request) => sum + billOf(request), 0));
const Read = (file_path) => ({ name: "Read", input: { file_path } });
const cat = (path) => ({ name: "exec_command", input: { cmd: `cat ${path}` } });
const catInScript = (path) => ({ name: "exec", script: `text(await tools.exec_command({ cmd: "cat ${path}" }))` });

test.for([
  { agent: "claude", id: "claude-sonnet-4-6", read: Read },
  { agent: "claude", id: "claude-opus-5-6", read: Read },
  { agent: "codex", id: "gpt-5.5", read: cat },
  { agent: "codex", id: "gpt-6.2-sol", read: catInScript },
])("$agent on $id costs no more than it does alone", async (setup, { annotate }) => {
  const alone = await newModel();
  await talk(setup, alone, alone.url);
  const [direct, proxied] = [alone.requests, await talkThroughProxy(setup)].map(totalOf);
  await annotate(`billed ${direct} alone, and ${proxied} through the proxy`);
  // Ids, paths and timings differ by a few characters between runs.
  expect(proxied).toBeLessThanOrEqual(direct + 20);
});
