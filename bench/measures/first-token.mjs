import { once } from "node:events";
import { readFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { startProxy, startSubject } from "../subjects.mjs";
import { printTable, put, startModel } from "../support.mjs";
import { generateWorkspace, writer } from "../workspace.mjs";

const TURNS = 10;
const ROWS = [
  ["Proem", "proem"],
  ["Proem, where the model does not follow notes", "proem", { local: "local-360m" }],
  ["pi", "pi"],
  ["OpenClaw through the proxy", "openclaw", { proxied: true }],
  ["OpenClaw", "openclaw"],
];

/** Has llama-server read a request and give one token. `fetch` would give up after five minutes. */
async function firstToken(server, body) {
  const start = performance.now();
  const sent = request(new URL("/v1/chat/completions", server), { method: "POST" });
  sent.end(JSON.stringify({ ...body, stream: false, max_tokens: 1, max_completion_tokens: 1 }));
  const { timings, error } = await json((await once(sent, "response"))[0]);
  if (error) throw new Error(`llama-server: ${error.message}`);
  return { ms: performance.now() - start, ...timings };
}

/** A scripted conversation: its last request before an edit, the first after it, and how long that took to be sent. */
async function record(name, workspace, { proxied, local } = {}) {
  const model = await startModel();
  const { sentence } = writer();
  const proxy = proxied ? await startProxy(model) : undefined;
  const setup = { api: "openai-completions", model: proxy ?? model, workspace, local, resident: true };
  const subject = await startSubject(name, setup);
  const file = join(workspace, "USER.md");
  const text = readFileSync(file, "utf8");
  let start;
  for (let turn = 0; turn <= TURNS; turn++) {
    // A server holds its own last reply already, and would have to read a long scripted one.
    model.respond = () => ({ text: turn < TURNS - 1 ? sentence(120) : "Done." });
    if (turn === TURNS) put(file, text.replace("Porto", "Lisbon"));
    start = performance.now() + (subject.settleMs ?? 0);
    await subject.turn({ message: `Turn ${turn}: what is left to do today?` });
  }
  put(file, text);
  for (const one of [subject, proxy]) one?.stop?.();
  model.close();
  const [before, after] = model.requests.slice(-2);
  if (!after.raw.includes("Lives in Lisbon")) throw new Error(`${name} did not send the edit.`);
  return { before: before.body, after: after.body, ms: after.at - start };
}

export async function firstTokenAfterEdit(subjects, { server }) {
  if (!server) throw new Error("first-token needs a running llama-server. Give its address with --server.");
  const workspace = generateWorkspace({ notes: 0 });
  const file = join(workspace, "USER.md");
  put(file, readFileSync(file, "utf8").replace("\n- ", "\n- Lives in Porto.\n- "));
  const recorded = [];
  for (const [label, name, options] of ROWS.filter(([, name]) => subjects.includes(name)))
    recorded.push([label, await record(name, workspace, options)]);

  const rows = {};
  for (const [label, { before, after, ms }] of recorded) {
    await firstToken(server, before);
    const { prompt_n: read, cache_n: cached, ms: serverMs } = await firstToken(server, after);
    rows[label] = { Tokens: read + cached, "Read again": read, "First token, s": (ms + serverMs) / 1000 };
  }
  printTable("After a one-line edit", rows);
}
