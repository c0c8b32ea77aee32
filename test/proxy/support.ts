import { once } from "node:events";
import { createServer } from "node:http";
import { onTestFinished } from "vitest";
import { cacheFetch } from "../../src/fetch.js";
import { numbered } from "../support/agent.js";
import { proem } from "../support/cli.js";
import { startModel } from "../support/model.js";
import { until } from "../support/server.js";
import { addedBy, wireText } from "../support/wire.js";

export const RULES = `# Rules\n${numbered(300, "Rule")}`;

const schema = { type: "object", properties: {} };

/** How a program writes each API's requests. */
export const APIS = {
  anthropic: {
    path: () => "/v1/messages",
    body: ({ system, tools, history, model = "claude-sonnet-4-6", stream }) => ({
      model,
      max_tokens: 4000,
      stream,
      system,
      tools,
      messages: history,
    }),
    tool: (name) => ({ name, description: name, input_schema: schema }),
    user: (content) => ({ role: "user", content }),
    reply: (text) => ({ role: "assistant", content: [{ type: "text", text }] }),
    step: ({ id, name, input }) => [
      { role: "assistant", content: [{ type: "tool_use", id, name, input }] },
      { role: "user", content: [{ type: "tool_result", tool_use_id: id, content: "Done." }] },
    ],
  },
  chat: {
    path: () => "/v1/chat/completions",
    body: ({ system, tools, history, model = "gpt-4.1", stream }) => ({
      model,
      ...(stream && { stream, stream_options: { include_usage: true } }),
      tools,
      messages: [{ role: "system", content: system }, ...history],
    }),
    tool: (name) => ({ type: "function", function: { name, parameters: schema } }),
    user: (content) => ({ role: "user", content }),
    reply: (content) => ({ role: "assistant", content }),
    step: ({ id, name, input }) => [
      {
        role: "assistant",
        content: null,
        tool_calls: [{ id, type: "function", function: { name, arguments: JSON.stringify(input) } }],
      },
      { role: "tool", tool_call_id: id, content: "Done." },
    ],
  },
  responses: {
    path: () => "/v1/responses",
    body: ({ system, tools, history, model = "gpt-6-sol", stream }) => ({
      model,
      stream,
      store: false,
      tools,
      input: [{ role: "developer", content: system }, ...history],
    }),
    tool: (name) => ({ type: "function", name, parameters: schema }),
    user: (content) => ({ role: "user", content }),
    reply: (text) => ({ role: "assistant", content: [{ type: "output_text", text }] }),
    step: ({ id, name, input }) => [
      { type: "function_call", call_id: id, name, arguments: JSON.stringify(input) },
      { type: "function_call_output", call_id: id, output: "Done." },
    ],
  },
  gemini: {
    path: ({ stream }) =>
      `/v1beta/models/gemini-2.5-pro:${stream ? "streamGenerateContent?alt=sse" : "generateContent"}`,
    body: ({ system, tools, history }) => ({
      systemInstruction: { parts: [{ text: system }] },
      tools,
      contents: history,
    }),
    tool: (name) => ({ functionDeclarations: [{ name, description: name }] }),
    user: (text) => ({ role: "user", parts: [{ text }] }),
    reply: (text) => ({ role: "model", parts: [{ text }] }),
    step: ({ name, input }) => [
      { role: "model", parts: [{ functionCall: { name, args: input } }] },
      { role: "user", parts: [{ functionResponse: { name, response: { result: "Done." } } }] },
    ],
  },
};

let serial = 0;

/** As long as a real reply, and like no other. */
export const longReply = () => `Reply ${++serial}. ${"The dough has risen well, so shape it now. ".repeat(6)}`;

/** A program that keeps its own history. Tests change its fields between turns. */
export function program({ model, fetch, url = model.url }, name = "anthropic", fields = {}) {
  const api = APIS[name];
  const p = { system: RULES, tools: ["read", "write"], history: [], key: "dummy-key-one", ...fields };
  return Object.assign(p, {
    body: () =>
      JSON.stringify({
        ...api.body({
          ...p,
          tools: p.tools.map(api.tool),
          history: [...p.history, ...(p.trailer ? [api.user(p.trailer)] : [])],
        }),
        ...p.more,
      }),
    async send(answer) {
      if (answer) model.script.push(answer);
      const headers = { "content-type": "application/json", "x-api-key": p.key, "anthropic-version": "2023-06-01" };
      const response = await fetch(url + api.path(p), { method: "POST", headers, body: p.body() });
      const text = await response.text();
      if (!response.ok) throw new Error(text);
      return text;
    },
    /** A turn. `duringCall` makes the model call a tool first, and runs while that does. */
    async say(message, { text = longReply(), duringCall } = {}) {
      p.history.push(api.user(message));
      if (duringCall) {
        const call = { id: `call_${++serial}`, name: p.tools[0], input: { path: "stock.csv", lines: 3 } };
        await p.send({ call });
        p.history.push(...api.step(call));
        await duringCall();
      }
      await p.send({ text, pieces: 40 });
      p.history.push(api.reply(text));
    },
  });
}

/** A loopback model, and a `cacheFetch` in front of it. */
export async function startFetch(options = {}) {
  const model = await startModel();
  onTestFinished(() => model.close());
  const t = {
    model,
    reports: [],
    notices: [],
    restart() {
      t.send = cacheFetch({
        onReport: (one) => t.reports.push(one),
        onNotice: (one) => t.notices.push(one),
        ...options,
      });
    },
    fetch: (...args) => t.send(...args),
    last: () => model.requests.at(-1),
    text: () => wireText(t.last()),
    /** What the last request added to an earlier one, or undefined if it does not extend that. */
    news: (back = 1) =>
      addedBy(model.requests.at(-1 - back), t.last())
        ?.map(({ text }) => text)
        .join("\n"),
  };
  t.restart();
  return t;
}

/** Starts `proem proxy`, and waits until it listens. */
export async function startProxy(upstream, args = [], env = {}) {
  const run = proem(["proxy", "--upstream", upstream, "--port", "0", ...args], { env });
  onTestFinished(() => void run.child.kill("SIGKILL"));
  await until(() => run.output.stderr.includes("\n"));
  const stop = (signal = "SIGTERM") => run.child.kill(signal) && run;
  return { url: /http:\S+\d/.exec(run.output.stderr)[0], output: run.output, stop };
}

/** A server that answers as the test says. */
export async function startUpstream(handle) {
  const server = createServer(handle);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}
