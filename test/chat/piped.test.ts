import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { proem } from "../support/cli.js";
import { skillFile } from "../support/files.js";
import { MODELS } from "../support/model.js";
import { addedBy } from "../support/wire.js";
import { lastWords, startAgent, UNASKED, until } from "../tools/support.js";

const exec = (command, more) => ({ call: { name: "exec", input: { command, ...more } } });

async function start(options) {
  const started = await startAgent(options);
  const chat = (lines) => {
    const running = proem(["chat"], { cwd: started.workspace, input: lines?.join("\r\n") ?? null });
    onTestFinished(() => void running.child.kill());
    return Object.assign(running, { send: (line) => running.child.stdin.write(`${line}\n`) });
  };
  return { ...started, chat, exists: (name) => existsSync(join(started.workspace, name)) };
}

test("each line is a turn, with replies on standard output and tool calls and usage beside them", async () => {
  const { chat, model } = await start({ files: { "a.txt": "jam" } });
  model.script.push(
    { call: { name: "read", input: { path: "a.txt" } } },
    { text: "[[reply_to_current]] It says jam.\nNO_REPLY" },
    { text: "NO_REPLY", usage: { input: 2000, cached: 1900 } },
  );
  const { code, stdout, stderr } = await chat(["\ufeffRead it.", "", "Thanks."]);
  expect([code, stdout]).toEqual([0, "It says jam.\n"]);
  expect(stderr).toContain('* read {"path":"a.txt"}');
  expect(stderr).toContain("no reply · 2,000 tokens in, 95.0% cached · 10 out");
  expect(addedBy(model.requests[1], model.requests[2]).at(-1).text).toBe("Thanks.");
  expect(existsSync(join(process.env.HOME, ".proem/chat-history.jsonl"))).toBe(false);
});

test("commands are answered without the model, and /exit ends the chat", async () => {
  const { chat, model } = await start({ files: { "AGENTS.md": "Be brief." } });
  const lines = [
    "/help",
    "/status",
    "/context",
    "/context detail",
    "/think high",
    "/reasoning",
    `/model ${MODELS.chat}`,
    "/refresh",
    "/approve",
    "/exit",
    "Never sent.",
  ];
  const { code, stdout } = await chat(lines);
  for (const name of "new reset refresh compact status context model think reasoning approve help exit".split(" ")) {
    expect(stdout).toMatch(new RegExp(`^/${name} `, "m"));
  }
  for (const text of [
    "Session: main",
    "AGENTS.md",
    "thinking level is now high",
    `now ${MODELS.chat}`,
    "Nothing is waiting",
  ])
    expect(stdout).toContain(text);
  expect([code, model.requests]).toEqual([0, []]);
});

test("no error ends the chat, and a skill or a path is no mistyped command", async () => {
  const { chat, model } = await start({ files: { "skills/bake/SKILL.md": skillFile("bake", "Bakes.") } });
  model.script.push({ status: 400, error: "Bad request" });
  const { code, stdout, stderr } = await chat([
    "Fail.",
    "/hlep",
    "/context all",
    "/model nowhere/x",
    "/bake",
    "/etc/hosts",
  ]);
  expect(stderr.match(/^error: /gm)).toHaveLength(4);
  expect(stderr).toContain("There is no command /hlep");
  expect([code, stdout]).toEqual([1, "Reply 2.\nReply 3.\n"]);
});

test("/approve takes OpenClaw's allow-once", async () => {
  const { chat, model, exists } = await start();
  model.script.push(exec(": > once"), { text: "Ran." });
  await chat(["Go.", "/approve allow-once"]);
  expect(exists("once")).toBe(true);
});

test("/approve answers a question, and a yes that was written beforehand does not", async () => {
  const { chat, model, exists } = await start();
  model.script.push(
    exec(": > one"),
    { text: "Ran." },
    exec(": > two"),
    { text: "Refused." },
    exec(": > three"),
    { text: "Refused." },
    exec(": > four"),
  );
  const { stderr } = await chat(["One.", "/approve", "Two.", "/approve no", "Three.", "yes"]);
  expect(stderr).toContain("Approval needed: : > one");
  expect(["one", "two", "three", "four"].filter(exists)).toEqual(["one"]);
  expect(lastWords(model.requests[6])).toBe("yes");
});

test("a background sub-agent's question is asked between turns, and its result is shown", async () => {
  const { chat, model, exists } = await start();
  const running = chat();
  model.script.push({ call: { name: "sessions_spawn", input: { task: "Touch it." } } });
  model.respond = (request) =>
    lastWords(request).endsWith("Touch it.")
      ? exec(": > made")
      : lastWords(request).includes("finished")
        ? { text: "It is made." }
        : undefined;
  running.send("Delegate.");
  await until(() => expect(running.output.stderr).toContain("Approval needed"));
  running.child.stdin.end("y\n");
  expect((await running).stdout).toMatch(/It is made\.\n$/);
  expect(exists("made")).toBe(true);
});

test("the scheduler runs while the chat does", async () => {
  const { chat, model } = await start();
  const running = chat();
  const job = { schedule: { everyMs: 1000 }, payload: { text: "Stretch." }, deleteAfterRun: true };
  model.script.push(
    { call: { name: "cron", input: { action: "add", job } } },
    { text: "Set." },
    { text: "Time to stretch." },
  );
  running.send("Remind me.");
  await until(() => expect(running.output.stdout).toBe("Set.\nTime to stretch.\n"));
  running.child.stdin.end();
  expect((await running).stderr).not.toContain("neither is running");
});

test("an interrupt stops the turn and not the chat, and a terminate ends it", async () => {
  const { chat, model } = await start({ config: UNASKED });
  const running = chat();
  model.script.push({ text: "Once upon", hang: true }, exec("sleep 600", { background: true }));
  running.send("Tell a story.");
  await until(() => expect(running.output.stdout).toBe("Once upon"));
  running.child.kill("SIGINT");
  await until(() => expect(running.output.stderr).toContain("Stopped."));
  running.send("Sleep.");
  await until(() => expect(running.output.stderr).toContain("tokens in"));
  running.child.kill("SIGTERM");
  expect(await running).toMatchObject({ code: 130, stderr: expect.stringContaining("Ending background work.") });
});

test("a command's output and an edit's diff are shown, and one command can be allowed for the session", async () => {
  const { chat, model } = await start({ files: { "a.txt": "jam\nbread\n" } });
  const edit = {
    call: { name: "edit", input: { path: "a.txt", old_string: "jam\nbread", new_string: "honey\nbread" } },
  };
  model.script.push(exec("cat a.txt"), edit, exec("cat a.txt"), exec("cat a.txt -n"));
  const { stderr } = await chat(["Go.", "/approve session"]);
  expect(stderr).toMatch(/ {2}jam\n {2}bread\n[\s\S]* {2}- jam\n {2}\+ honey\n[\s\S]* {2}honey\n/);
  expect(stderr.match(/(?<=Approval needed: ).*/g)).toEqual(["cat a.txt", "cat a.txt -n"]);
});

test("/skill:name sends a skill with the message, even one that the model may not pick", async () => {
  const files = { "skills/deploy/SKILL.md": skillFile("deploy", "Deploys.", "disable-model-invocation: true") };
  const { chat, model } = await start({ files });
  const { stderr } = await chat(["/skill:deploy to staging", "/skill:deplyo"]);
  expect(model.requests.map(lastWords)).toEqual([
    expect.stringMatching(/Use the skill deploy\.\n.*says:\n\nFollow these steps\.\n\nThe task: to staging$/),
  ]);
  expect(stderr).toContain("The skill deplyo does not exist.");
});
