import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import OpenAI from "openai";
import { vi } from "vitest";
import { proem } from "./cli.js";
import { folder, put } from "./files.js";
import { wireBlocks } from "./wire.js";

export const TOKEN = "token-for-tests-only";

export const until = (check) => vi.waitUntil(check, { timeout: 45_000, interval: 10 });

const running = new Set<{ stop(signal: string): unknown }>();

/** Kills every server that `serve` started. */
export const stopServers = () => Promise.all([...running].map((server) => server.stop("SIGKILL")));

/** Starts `proem serve` on a free port, and waits until it listens. */
export async function serve(
  config,
  { workspace = folder({ "AGENTS.md": "Be brief." }), args = [], env = {}, through = [] } = {},
) {
  const file = put(join(folder(), "proem.json"), config);
  const run = proem(["serve", "--port", "0", "--config", file, "--workspace", workspace, ...args], {
    env: { PROEM_TOKEN: TOKEN, ...env },
    through,
  });
  const logs = (event?) =>
    run.output.stdout
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line))
      .filter((line) => !event || line.event === event);
  const handle = {
    stop(signal = "SIGTERM") {
      run.child.kill(signal as NodeJS.Signals);
      running.delete(handle);
      return run;
    },
  };
  running.add(handle);
  await until(() => logs("listening").length || run.child.exitCode !== null);
  if (run.child.exitCode !== null) throw new Error((await run).stderr);
  const [{ url }] = logs("listening");
  const client = new OpenAI({ baseURL: `${url}/v1`, apiKey: TOKEN, maxRetries: 0 });
  const bodyOf = (messages, fields) => ({
    model: "main",
    messages: typeof messages === "string" ? [user(messages)] : messages,
    ...fields,
  });
  return {
    ...handle,
    url,
    run,
    logs,
    client,
    workspace,
    /** One turn. `text` is added to the completion. */
    async ask(messages, fields = {}, options = {}) {
      const completion = await client.chat.completions.create(bodyOf(messages, fields), options);
      return { ...completion, text: completion.choices[0].message.content };
    },
    stream: (messages, fields = {}, options = {}) =>
      client.chat.completions.create(bodyOf(messages, { ...fields, stream: true }), options),
    /** A plain request with the token. With a body, it is a POST. */
    async call(path, body?, headers = {}) {
      const response = await fetch(url + path, {
        method: body === undefined ? "GET" : "POST",
        headers: { authorization: `Bearer ${TOKEN}`, ...headers },
        body: body?.constructor === Object ? JSON.stringify(body) : body,
        duplex: "half",
      });
      return { status: response.status, headers: response.headers, body: await response.json() };
    },
  };
}

export const user = (content) => ({ role: "user", content });
export const assistant = (content) => ({ role: "assistant", content });
export const system = (content) => ({ role: "system", content });

export async function streamedText(stream) {
  let text = "";
  for await (const chunk of await stream) text += chunk.choices[0]?.delta.content ?? "";
  return text;
}

/** A front end, which keeps a history and sends all of it each time. */
export function chatWith(server, fields = {}, messages = []) {
  return {
    messages,
    async say(text, to = server) {
      messages.push(user(text));
      const answer = await to.ask(messages, fields);
      messages.push(assistant(answer.text));
      return answer;
    },
  };
}

/** Makes the model's next answer wait until `release` is called. `reached` settles when the request has come. */
export function holdNext(model, answer = { text: "Done." }) {
  let release: () => void;
  const released = new Promise((resolve) => {
    release = () => resolve(answer);
  });
  const reached = new Promise((resolve) =>
    model.script.push((request) => {
      resolve(request);
      return released;
    }),
  );
  return { reached, release };
}

/** Two answers for the model's script, which add a one-off job and make it due. */
export const scheduleNow = (kind, text) => {
  const cron = (input) => ({ call: { name: "cron", input } });
  return [
    cron({ action: "add", job: { schedule: { at: "2999-01-01T00:00:00Z" }, payload: { kind, text } } }),
    ({ body }) => cron({ action: "run", jobId: /\b[0-9a-f]{8}\b/.exec(wireBlocks(body).at(-1).text)[0] }),
  ];
};

/** A loopback receiver that records each post. It answers with `statuses` in turn, and then with 200. */
export async function startWebhook() {
  const hook = { posts: [], statuses: [] };
  const server = createServer(async (req, res) => {
    hook.posts.push({ ...((await json(req)) as object), authorization: req.headers.authorization });
    res.writeHead(hook.statuses.shift() ?? 200).end();
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  server.unref();
  return Object.assign(hook, { url: `http://127.0.0.1:${server.address().port}/secret-path` });
}
