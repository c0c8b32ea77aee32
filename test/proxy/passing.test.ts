import { once } from "node:events";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { get } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { runInNewContext } from "node:vm";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";
import { describe, expect, test } from "vitest";
import { cacheFetch } from "../../src/fetch.js";
import { explainLog } from "../../src/index.js";
import { hit } from "../cost/support.js";
import { proem } from "../support/cli.js";
import { folder } from "../support/files.js";
import { startModel } from "../support/model.js";
import { until } from "../support/server.js";
import { program, RULES, startFetch, startProxy, startUpstream } from "./support.js";

const BODY = { model: "claude-sonnet-4-6", system: "Be brief.", messages: [{ role: "user", content: "Hi" }] };
const post = (body = JSON.stringify(BODY), more = {}) => ({ method: "POST", body, ...more });

const WAYS = {
  cacheFetch: async (url) => ({ url, send: cacheFetch() }),
  proxy: async (upstream) => ({ url: (await startProxy(upstream)).url, send: fetch }),
};

describe.each(Object.keys(WAYS))("%s", (way) => {
  test("what it does not know passes as it is", async () => {
    let seen = null;
    const { url, send } = await WAYS[way](
      await startUpstream(async (request, response) => {
        seen = { url: request.url, headers: request.headers, body: await buffer(request) };
        response.writeHead(201, { "x-request-id": "r1", "set-cookie": ["a=1", "b=2"] }).end("not JSON");
      }),
    );
    const json = JSON.stringify(BODY);
    for (const [path, body, headers] of [
      ["/v1/files?purpose=batch", Buffer.from([0, 255, 1])],
      ["/v1/messages/count_tokens", json],
      ["/v1/messages", "{ not JSON"],
      ["/v1/messages", Buffer.from(json.replace("Hi", "H\xe9"), "latin1")],
      ["/v1/messages", gzipSync(json), { "content-encoding": "gzip" }],
      ["/v1/messages", json, { "x-amz-date": "20270102T000000Z" }],
      ["/v1/messages", Buffer.from(json.replace("Hi", "x".repeat(33 * 1024 * 1024)))],
      ["/v1/messages", '{"model":"m","messages":[null]}'],
      ["/v1/responses", '{"model":"gpt-5.5","previous_response_id":"r0","input":"Hi"}'],
    ]) {
      const response = await send(url + path, post(body, { headers: { authorization: "Bearer dummy", ...headers } }));
      expect([response.status, response.headers.getSetCookie(), await response.text()]).toEqual([
        201,
        ["a=1", "b=2"],
        "not JSON",
      ]);
      expect([seen.url, seen.headers.authorization, seen.body.equals(Buffer.from(body))]).toEqual([
        path,
        "Bearer dummy",
        true,
      ]);
    }
    const unknown = { ...BODY, future: { kept: [1.5, null] } };
    const response = await send(new Request(`${url}/v1/messages`, post(JSON.stringify(unknown))));
    expect([response.headers.get("x-request-id"), await response.text()]).toEqual(["r1", "not JSON"]);
    expect(JSON.parse(seen.body)).toMatchObject({ future: unknown.future, system: [{ cache_control: {} }] });
  });

  test("a reply streams, an abort goes upstream, and a broken reply is broken for the client too", async () => {
    const open = [];
    const { url, send } = await WAYS[way](
      await startUpstream((_, response) => {
        open.push(response);
        response.writeHead(200, { "content-type": "text/event-stream" }).write("data: é");
      }),
    );
    const stop = new AbortController();
    const first = (await send(`${url}/v1/messages`, post(undefined, { signal: stop.signal }))).body.getReader();
    expect(Buffer.from((await first.read()).value).toString()).toBe("data: é");
    stop.abort();
    await once(open[0], "close");

    const second = await send(`${url}/v1/messages`, post());
    open[1].destroy();
    await expect(second.text()).rejects.toThrow();
  });
});

test("a refusal of its own change brings the client's original, and that change is not made again", async () => {
  const t = await startFetch();
  const p = program(t, "chat");
  await p.say("One.");
  p.system += "Rye is late.\n";
  t.model.script.push({ status: 400, error: "System message must be at the beginning." });
  await p.say("Two.");
  expect(t.last().body).toEqual({ ...JSON.parse(p.body()), messages: JSON.parse(p.body()).messages.slice(0, -1) });
  await p.say("Three.");
  p.system += "Spelt is late.\n";
  await p.say("Four.");
  expect(t.last().body.messages.at(-1)).toMatchObject({ role: "user", content: expect.stringContaining("Spelt") });
});

test.each([401, 429, 500, 529])("an answer of %i is the client's to deal with", async (status) => {
  const t = await startFetch();
  await expect(program(t, "anthropic", { history: BODY.messages }).send({ status, error: "Not now." })).rejects.toThrow(
    "Not now.",
  );
  expect(t.model.requests).toHaveLength(1);
});

test("a store or a report that fails costs the client nothing", async () => {
  const fail = () => Promise.reject(new Error("The disk is gone."));
  const t = await startFetch({
    store: { get: fail, lock: fail },
    onReport() {
      throw new Error("No.");
    },
  });
  const p = program(t);
  await p.say("One.");
  p.system += "Rye is late.";
  await p.say("Two.");
  expect(t.last().body.system).toBe(p.system);
  expect(t.notices.map(({ message }) => message)).toContain("A request was sent as it came: The disk is gone.");
});

test("proem/fetch runs with only the web's globals", async () => {
  const { outputFiles } = await build({
    entryPoints: ["dist/fetch.js"],
    bundle: true,
    write: false,
    platform: "neutral",
    format: "iife",
    globalName: "proem",
  });
  const web = {
    crypto,
    fetch,
    Headers,
    Request,
    Response,
    FormData,
    URL,
    ReadableStream,
    TextEncoder,
    TextDecoder,
    AbortController,
    AbortSignal,
    Uint8Array,
    performance,
    setTimeout,
    clearTimeout,
  };
  const t = await startFetch();
  const p = program({ ...t, fetch: runInNewContext(`${outputFiles[0].text}; proem`, web).cacheFetch() });
  await p.say("One.");
  p.system += "Rye is late.";
  await p.say("Two.");
  expect(t.news()).toContain("Rye is late.");
});

describe("the command", () => {
  async function startBehind(args, env) {
    const model = await startModel();
    const proxy = await startProxy(model.url, args, env);
    const p = program({ model, fetch, url: proxy.url }, "anthropic", { stream: true });
    await p.say("One.");
    p.system = `Rye is late.\n${RULES}`;
    await p.say("Two.");
    return { model, proxy, p };
  }

  test("shows the saving, records what it sent, keeps no key, and keeps the prefix over a kill", async () => {
    const [state, record] = [folder(), join(folder(), "log.jsonl")];
    const { model, proxy, p } = await startBehind(["--record", record], { PROEM_STATE_DIR: state });
    await until(() => proxy.output.stderr.includes("noted"));
    const { stderr } = await proxy.stop("SIGKILL");
    expect(stderr).toMatch(/marked: [\d,]+ in \(0 cached\).*\n.*noted: .*saved \$0\.0/);
    expect(readFileSync(record, "utf8")).toBe(model.requests.map(({ raw }) => `${raw}\n`).join(""));
    expect(await explainLog(record)).toMatchObject({ requests: 2, breakCount: 0 });
    const files = [record, ...readdirSync(join(state, "proxy")).map((name) => join(state, "proxy", name))];
    for (const file of files)
      expect([statSync(file).mode & 0o77, (readFileSync(file, "utf8") + stderr).includes(p.key)]).toEqual([0, false]);

    const again = await startProxy(model.url, [], { PROEM_STATE_DIR: state });
    await program({ model, fetch, url: again.url }, "anthropic", { system: p.system, history: p.history }).say(
      "Three.",
    );
    expect(hit(model.requests.at(-1))).toBeGreaterThan(0.95);
    expect(await again.stop()).toMatchObject({ code: 0, stderr: expect.stringContaining("1 request and 0 renewals") });
  });

  test("--observe changes nothing, and says what it would save", async () => {
    const state = folder();
    const { model, proxy, p } = await startBehind(["--observe"], { PROEM_STATE_DIR: state });
    p.history.pop();
    expect(model.requests.at(-1).raw).toBe(p.body());
    expect((await proxy.stop()).stderr).toMatch(/would save about \$0\.00[1-9]/);
    expect(readdirSync(state)).toEqual([]);
  });

  test("serves no web page, follows no redirect, and stays under its upstream", async () => {
    const paths = [];
    const upstream = await startUpstream((request, response) => {
      paths.push(request.url);
      response.writeHead(307, { location: "/elsewhere" }).end();
    });
    const { url } = await startProxy(`${upstream}/base/`);
    const status = async (path, headers) =>
      (await once(get(url, { path, headers }), "response"))[0].resume().statusCode;
    for (const headers of [
      { origin: "http://shop.example" },
      { "sec-fetch-site": "cross-site" },
      { host: "shop.example" },
    ])
      expect(await status("/v1/models", headers)).toBe(403);
    expect(await status("/health")).toBe(200);
    expect(await status("/../v1/models?a=1")).toBe(307);
    expect(paths).toEqual(["/base/v1/models?a=1"]);
  });

  test("names an upstream that is wrong, or that hangs up", async () => {
    expect(await proem(["proxy", "--upstream", "api.example"])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("must be an address"),
    });
    const { url } = await startProxy(await startUpstream((request) => request.destroy()));
    const response = await fetch(`${url}/v1/messages`, post());
    expect([response.status, (await response.json()).error.message]).toEqual([
      502,
      expect.stringContaining("could not reach"),
    ]);
  });
});

test("a number that JavaScript would round, and a body's own content type, arrive as they were", async () => {
  const t = await startFetch();
  const json = JSON.stringify({
    ...BODY,
    max_tokens: 9,
    tools: [{ name: "find", input_schema: { type: "object", maximum: 1 } }],
  });
  const headers = { "anthropic-version": "2023-06-01" };
  await t.fetch(`${t.model.url}/v1/messages`, post(json.replace(":1}", ":12345678901234567891}"), { headers }));
  expect(t.last().raw).toMatch(/cache_control.*"maximum":12345678901234567891\}/);
  await t.fetch(`${t.model.url}/v1/messages`, post(new Blob([json], { type: "application/json" }), { headers }));
  expect(t.last().headers["content-type"]).toBe("application/json");
});

test("a refusal that the original gets too changes nothing", async () => {
  const t = await startFetch();
  const p = program(t);
  await p.say("One.");
  t.model.script.push(...Array(2).fill({ status: 400, error: "Your credit balance is too low." }));
  p.history.push({ role: "user", content: "Two." });
  await expect(p.send()).rejects.toThrow("credit balance");
  await p.send();
  expect(hit(t.last())).toBeGreaterThan(0.9);
});

test("a store that hangs, or a report that rejects, holds no request up for good", async () => {
  const never = () => new Promise(() => {});
  const t = await startFetch({ store: { get: never, lock: never }, onReport: () => Promise.reject(new Error("No.")) });
  const p = program(t, "chat", { history: [BODY.messages[0], { role: "assistant", content: "Hello." }] });
  await p.say("Two.");
  await until(() => t.notices.length === 2);
  expect(t.notices.map(({ message }) => message)).toEqual([expect.stringContaining("in time"), "A report failed: No."]);
});

test("a request that cannot be repaired is reported too", async () => {
  const t = await startFetch({ fetch: async () => Response.json({ output: [], usage: { input_tokens: 7 } }) });
  await (
    await t.fetch(`${t.model.url}/v1/responses`, post('{"model":"gpt-5.5","previous_response_id":"r0","input":"Hi"}'))
  ).text();
  expect(t.reports).toMatchObject([
    { sent: "unchanged", usage: { input: 7 }, miss: expect.stringContaining("stores its prompt") },
  ]);
});
