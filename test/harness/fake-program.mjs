// Stands in for codex, claude or gemini. It logs what it is given, and acts as the JSON file in FAKE_PLAN says.
import { spawn } from "node:child_process";
import { appendFileSync, readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";

const [name, ...args] = process.argv.slice(2);
const plan = JSON.parse(readFileSync(process.env.FAKE_PLAN, "utf8"));
const log = (entry) => appendFileSync(process.env.FAKE_LOG, `${JSON.stringify(entry)}\n`);
const print = (message) => console.log(JSON.stringify(message));
const after = (flag) => (args.includes(flag) ? args[args.indexOf(flag) + 1] : undefined);

/** Crashes or hangs, and leaves a child of its own behind. */
async function misbehave(moment) {
  if (plan.crash !== moment && plan.hang !== moment) return;
  const child = spawn(process.execPath, ["-e", "setInterval(() => {}, 1000)"], { stdio: "inherit" });
  log({ pids: [process.pid, child.pid] });
  if (plan.hang) await new Promise(() => {});
  console.error("Error: out of cheese\n    at somewhere (file.js:1:1)");
  process.exit(3);
}

async function codex() {
  const threadId = `thread-${process.pid}`;
  let thread;
  const notify = (method, params) => print({ method, params: { threadId: thread.id, ...params } });
  const finish = () => {
    notify("item/completed", { item: { type: "agentMessage", id: "m", text: "Done." } });
    notify("turn/completed", { turn: { status: "completed" } });
  };
  for await (const line of createInterface({ input: process.stdin })) {
    const { id, method, params, result } = JSON.parse(line);
    const answer = (result) => print({ id, result });
    if (method === "initialize") answer({});
    if (method === "config/read") answer({ config: plan.config ?? {} });
    if (method === "skills/list") answer({ data: [] });
    if (method === "model/list") answer({ data: [{ model: "gpt-6-sol", isDefault: true }] });
    if (method === "thread/resume" && plan.lost) print({ id, error: { message: "no rollout found" } });
    else if (method?.startsWith("thread/")) {
      thread = { ...params, id: params.threadId ?? threadId };
      const found = params.config.project_doc_max_bytes ? [`${params.cwd}/AGENTS.md`] : [];
      answer({ thread, instructionSources: found });
    }
    if (method === "turn/start") {
      await misbehave("early");
      log({ resumed: Boolean(thread.threadId), thread, turn: params, input: params.input[0].text });
      answer({});
      notify("item/agentMessage/delta", { delta: "Done." });
      await misbehave("late");
      if (plan.compact) notify("item/completed", { item: { type: "contextCompaction" } });
      if (plan.call) print({ id: "call", method: "item/tool/call", params: { callId: "1", ...plan.call } });
      else finish();
    }
    if (id === "call") {
      log({ result });
      finish();
    }
  }
}

async function callOverMcp({ url, httpUrl = url, headers }) {
  const params = { name: plan.call.tool, arguments: plan.call.arguments };
  const post = (more) =>
    fetch(httpUrl, {
      method: "POST",
      headers: { "content-type": "application/json", accept: "application/json, text/event-stream", ...more },
      body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params }),
    });
  log({ url: httpUrl, withoutToken: (await post()).status, result: await (await post(headers)).text() });
}

async function cli() {
  const input = await text(process.stdin);
  if (plan.lost && after("--resume")) {
    console.error(name === "claude" ? "No conversation found" : "Invalid session identifier");
    process.exit(1);
  }
  await misbehave("early");
  const system = readFileSync(after("--system-prompt-file") ?? process.env.GEMINI_SYSTEM_MD, "utf8");
  const { mcpServers, tools } = JSON.parse(readFileSync(after("--mcp-config") ?? ".gemini/settings.json", "utf8"));
  log({ resumed: args.includes("--resume"), args, system, input, tools });
  console.log("A wrapper's greeting, which is not JSON");
  if (name === "claude") {
    print({ type: "system", subtype: plan.compact ? "compact_boundary" : "init" });
    print({ type: "stream_event", event: { delta: { text: "Done." } } });
  } else {
    print({ type: "message", role: "user" });
    print({ type: "message", role: "assistant", content: "Done." });
  }
  await misbehave("late");
  if (plan.call) await callOverMcp(mcpServers.proem);
  print({ type: "result", status: "success", usage: { input_tokens: 7 }, stats: { input_tokens: 7 } });
}

const models = [{ slug: "gpt-5.5" }, { slug: "gpt-6-sol", model_messages: { collaboration_modes: {} } }];
if (args.includes("--version")) console.log(`${name} ${plan.version ?? "99.0.0"}`);
else if (args.includes("debug")) print({ models: plan.models ?? models });
else await (name === "codex" ? codex() : cli());
