import { expect, test } from "vitest";
import { proem } from "../support/cli.js";
import { addedBy } from "../support/wire.js";
import { isRunning, lastWords, startAgent, toolsOf, UNASKED, until } from "./support.js";

const isChild = (request) => JSON.stringify(request.body.system).includes("You are a sub-agent");
const spawning = (task, more) => ["sessions_spawn", { task, ...more }];

test("a sub-agent gets a minimal prompt, and a chat turn, a heartbeat and its result share one prefix", async () => {
  const names = ["AGENTS", "SOUL", "TOOLS", "IDENTITY", "USER", "HEARTBEAT", "MEMORY"];
  const { agent, model, call, heard } = await startAgent({
    files: Object.fromEntries(names.map((name) => [`${name}.md`, `Mark-${name}`])),
  });
  model.respond = (request) => (isChild(request) ? { text: "There are 12." } : undefined);
  await agent.run({ message: "Hello.", channel: "telegram" });
  await agent.run({ trigger: "heartbeat" });
  await call("sessions_spawn", { task: "Count the jars.", taskName: "jars" }, { channel: "telegram" });
  await agent.idle();
  const listed = await call("sessions_list", {}, { channel: "telegram" });

  const child = model.requests.find(isChild);
  expect(child.raw.match(/Mark-\w+/g)).toEqual(["Mark-AGENTS", "Mark-TOOLS"]);
  expect(toolsOf(child)).toEqual(["read", "write", "edit", "exec", "process"]);
  const main = model.requests.filter((request) => !isChild(request));
  expect(lastWords(main[4])).toContain('The sub-agent "jars" finished. Its report:\nThere are 12.');
  expect(main.slice(1).filter((request, index) => !addedBy(main[index], request))).toEqual([]);
  expect(heard).toMatchObject([{ session: "main", trigger: "wake" }]);
  expect(listed).toMatch(/^main: owner, \d turns.*\nsubagent:\S+: sub-agent, 1 turn,/);
});

test("a sub-agent has no tool that its parent lacks, and no file that its parent's reader may not see", async () => {
  const audiences = { guest: { tools: ["read", "sessions_spawn"] }, subagent: { tools: ["*"] } };
  const { agent, model, call } = await startAgent({ files: { "MEMORY.md": "PRIVATE" }, defaults: { audiences } });
  model.respond = (request) =>
    isChild(request) && request.body.messages.length === 1
      ? { call: { name: "read", input: { path: "MEMORY.md" } } }
      : undefined;
  await call("sessions_spawn", { task: "Look." }, { sender: "guest", senderId: "7" });
  await agent.idle();
  expect(model.requests.filter(({ raw }) => raw.includes("PRIVATE"))).toEqual([]);
  await call("sessions_spawn", { task: "Look." }, { tools: ["read", "sessions_spawn"] });
  await agent.idle();
  expect(model.requests.filter(isChild).map(toolsOf)).toEqual(Array(4).fill(["read"]));
});

test("a sub-agent of a sandboxed session is sandboxed, and asks the same approver", async () => {
  const { agent, model, call } = await startAgent({ defaults: { sandbox: { mode: "non-main" } } });
  model.respond = (request) =>
    isChild(request) && request.body.messages.length === 1
      ? { call: { name: "exec", input: { command: "true" } } }
      : undefined;
  const asked = [];
  await call("sessions_spawn", { task: "Run." }, { session: "side", approve: (request) => !asked.push(request) });
  await agent.idle();
  expect(asked).toMatchObject([
    { session: expect.stringMatching(/^subagent:/), detail: expect.stringMatching(/^In \/workspace/) },
  ]);
});

test("depth is bounded", async () => {
  const { agent, model, call } = await startAgent({ defaults: { subagents: { maxSpawnDepth: 2 } } });
  model.respond = (request) =>
    isChild(request) && request.body.messages.length === 1
      ? { call: { name: "sessions_spawn", input: { task: "Deeper." } } }
      : undefined;
  await call("sessions_spawn", { task: "Deep." });
  await agent.idle();
  const firsts = model.requests.filter((request) => isChild(request) && request.body.messages.length === 1);
  expect(firsts.map((request) => toolsOf(request).includes("sessions_spawn"))).toEqual([true, false]);
  expect(model.requests.findLast((request) => !isChild(request)).raw).toContain("adds:");
});

test("the count is bounded, and cancelling ends a sub-agent with its commands and wakes no one", async () => {
  const { agent, model, calls, text, heard } = await startAgent({
    config: UNASKED,
    defaults: { subagents: { maxChildrenPerAgent: 1 } },
  });
  const exec = { name: "exec", input: { command: "echo $$ > pid; sleep 600", background: true } };
  model.respond = (request) => (request.body.messages.length === 1 ? { call: exec } : { text: "Hm", hang: true });
  expect((await calls([spawning("One.", { label: "one" }), spawning("Two.")]))[1]).toMatch(/Too many/);
  await until(() => expect(text("pid")).toMatch(/\d/));
  const results = await calls([{}, { action: "cancel", taskId: "one" }, {}].map((input) => ["subagents", input]));
  expect(results).toEqual(
    [/\(one\): running/, /^Cancelled/, /\(one\): cancelled/].map((one) => expect.stringMatching(one)),
  );
  await agent.idle();
  expect([isRunning(Number(text("pid"))), heard]).toEqual([false, []]);
});

test.each([
  [{ status: 400, error: "Bad request" }, /failed: .*Bad request/],
  [{ text: "Hm", hang: true }, /failed: it took longer than 1 s/],
])("the parent hears of a sub-agent that fails with %j", async (answer, event) => {
  const { agent, model, call } = await startAgent({
    defaults: { subagents: { runTimeoutSeconds: answer.hang ? 1 : 0 } },
  });
  model.respond = (request) => (isChild(request) ? answer : undefined);
  await call("sessions_spawn", { task: "Try." });
  await agent.idle();
  expect(lastWords(model.requests.at(-1))).toMatch(event);
});

test("a request that cannot be met starts nothing", async () => {
  const { calls, model } = await startAgent();
  const results = await calls([
    spawning(" "),
    spawning("A", { sandbox: "require" }),
    spawning("A", { agentId: "other" }),
    spawning("A", { model: "nowhere/model" }),
  ]);
  expect(results.filter((result) => !result.startsWith("Error"))).toEqual([]);
  expect(model.requests).toHaveLength(2);
});

test("closing from inside the host's own callback does not hang", async () => {
  let closed = null;
  const { agent, call } = await startAgent({
    onBackground() {
      closed ??= agent.close();
      return closed;
    },
  });
  await call("sessions_spawn", { task: "Try." });
  await agent.idle();
  await expect(closed).resolves.toBeUndefined();
});

test("OpenClaw's further parameters are honoured or refused, and never dropped", async () => {
  const { agent, model, calls } = await startAgent();
  model.respond = (request) => (isChild(request) ? { text: "So far", hang: true } : undefined);
  const results = await calls([
    spawning("Sort these.", { attachments: [{ name: "a.txt", content: "b a" }] }),
    spawning("Count the jars.", { cwd: "cellar", attachments: [], agentId: "" }),
    ["subagents", { action: "wait" }],
    ["subagents", { action: "steer" }],
  ]);
  expect(results).toEqual(
    [/in the task/, /^Started/, /End your turn/, /Use one of .*cancel/].map((one) => expect.stringMatching(one)),
  );
  await until(() => expect(lastWords(model.requests.find(isChild))).toContain("Work in the folder cellar."));
  await calls([
    ["subagents", { action: "cancel", taskId: /subagent:[\w-]+/.exec(results[1])[0] }],
    spawning("Wait.", { runTimeoutSeconds: 0.05 }),
  ]);
  await agent.idle();
  expect(lastWords(model.requests.at(-1))).toContain("it took longer than 0.05 s");
});

test("run --json prints one document, with the reply to a sub-agent's report inside it", async () => {
  const { model, workspace } = await startAgent();
  model.script.push({ call: { name: "sessions_spawn", input: { task: "Count the jars." } } });
  model.respond = (request) => ({ text: lastWords(request).includes("Its report") ? "There are nine." : "Nine." });
  const { stdout } = await proem(["run", "--workspace", workspace, "--json", "-m", "How many jars?"]);
  expect(JSON.parse(stdout).later.map(({ text }) => text)).toEqual(["There are nine."]);
});
