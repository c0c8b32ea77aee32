import { chmodSync, existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { folder, put, skillFile } from "../support/files.js";
import { addedBy } from "../support/wire.js";
import { isRunning, lastWords, startAgent, UNASKED, until } from "./support.js";

const WAIT = "until [ -e go ]; do sleep 0.02; done";
const idOf = (result) => /sessionId (\w+)/.exec(result)[1];
const running = (commands) => commands.map((command) => ["exec", { command }]);

test("a command gives its output and exit code, and takes workdir and env", async () => {
  const { calls, workspace } = await startAgent({ config: UNASKED, files: { "sub/a": "" } });
  const results = await calls([
    ["exec", { command: 'echo "$PWD $WORD"', workdir: "sub", env: { WORD: "hi" } }],
    ...running(["echo oops >&2; exit 3", "true"]),
    ["exec", { command: "true", workdir: "gone" }],
    ["exec", { command: "true", host: "sandbox" }],
  ]);
  expect(results).toEqual([
    `${workspace}/sub hi`,
    "oops\nThe command exited with code 3.",
    "(no output)",
    expect.stringMatching(/not a folder/),
    expect.stringMatching(/no sandbox/),
  ]);
});

test("by default a command needs approval, and is refused where there is no one to ask", async () => {
  const { call, workspace } = await startAgent();
  expect(await call("exec", { command: "touch ran" })).toMatch(/no one to ask.*tools\.exec\.allowlist/);
  expect(await call("exec", { command: "touch ran" }, { approve: () => false })).toMatch(/did not approve/);
  expect(existsSync(join(workspace, "ran"))).toBe(false);
  const asked = [];
  await call("exec", { command: "touch ran", env: { A: "b\nc" } }, { approve: (request) => asked.push(request) > 0 });
  expect(asked).toEqual([
    { session: "main", tool: "exec", command: "touch ran", detail: expect.stringContaining('with A="b\\nc"') },
  ]);
  expect(existsSync(join(workspace, "ran"))).toBe(true);
});

test.each([
  [{ exec: { security: "deny", allowlist: ["echo"] } }, {}, /switched off/],
  [{ exec: { ask: "off" } }, {}, /not on tools.exec.allowlist/],
  [{ exec: { ask: "always", security: "full" } }, {}, /needs approval/],
  [{ exec: { allowlist: ["echo hi"] } }, {}, /^hi$/],
  [{ bash: { mode: "full" } }, {}, /^hi$/],
  [{ exec: { security: "full" } }, { exec: { mode: "deny" } }, /switched off/],
])("the rules %j with the agent's %j", async (tools, own, result) => {
  const { call } = await startAgent({ config: { tools }, defaults: { tools: own } });
  expect(await call("exec", { command: "echo hi" })).toMatch(result);
});

test("no chained command gets past the allowlist", async () => {
  const bin = folder();
  chmodSync(put(join(bin, "evil"), `#!/bin/sh\n: > ${bin}/ran\n`), 0o755);
  const config = { tools: { exec: { allowlist: ["echo", "true"], safeBins: ["head", "sort", "uniq"], ask: "off" } } };
  const { calls, workspace } = await startAgent({
    config,
    env: { ...process.env, PATH: `${bin}:${process.env.PATH}` },
  });
  const glue = fc.constantFrom(
    ";",
    "&&",
    "||",
    "|",
    "|&",
    "&",
    "\n",
    "\r",
    "\\\n",
    "\t",
    " ",
    " #\n",
    "\u2028",
    ">",
    "<",
    " -o ",
  );
  const wrap = fc.constantFrom(
    "evil",
    "$(evil)",
    "`evil`",
    '"$(evil)"',
    "<(evil)",
    "(evil)",
    "{ evil; }",
    "e'v'il",
    '"evil"',
    "A=1 evil",
    "${x:-$(evil)}",
    "echo evil",
    "true",
    "sort",
    "uniq",
  );
  const noise = fc.constantFrom("", "", "", "'", '"', "\\", "'\\'", '"\\"', "$'\\''", "''");
  const line = fc
    .array(fc.tuple(noise, glue, wrap, noise), { minLength: 1, maxLength: 3 })
    .map((parts) => `echo a${parts.flat().join("")}`.replace(/(sort|uniq)/g, "true | $1"));
  let allowed = 0;
  const property = fc.asyncProperty(fc.array(line, { minLength: 60, maxLength: 60 }), async (commands) => {
    const results = await calls(
      commands.map((command) => ["exec", { command, timeout: 0.3 }]),
      { session: crypto.randomUUID() },
    );
    allowed += results.filter((result) => !result.includes("allowlist")).length;
    expect([existsSync(join(bin, "ran")), existsSync(join(workspace, "evil"))]).toEqual([false, false]);
  });
  await fc.assert(property, { seed: 5, numRuns: 6, endOnFailure: true });
  expect(allowed).toBeGreaterThan(5);
});

test("safe filters take no file, and variables always need approval", async () => {
  const safeBins = ["grep", "cut", "sort", "uniq", "head", "tr", "sed", "cat"];
  const { calls } = await startAgent({ config: { tools: { exec: { allowlist: ["echo *"], safeBins, ask: "off" } } } });
  const plain = "echo 'a:b c' | grep -i B | cut -d : -f 2 | sort -r | uniq | head -n 1 | tr a-z A-Z | cat";
  const filters = [
    "grep a file",
    "grep -r a",
    "grep -f file",
    "sort -o file",
    "sort -n 5",
    "uniq -c 1 -c 2",
    "head file",
    "cat file",
    "sed -ee",
  ];
  const [first, ...rest] = await calls([
    ...running([plain, ...filters.map((one) => `echo a | ${one}`), "echoes"]),
    ["exec", { command: "echo", env: { PATH: "." } }],
  ]);
  expect(first).toBe("B C");
  expect(rest.filter((result) => !result.includes("not on tools.exec.allowlist"))).toEqual([]);
});

test("commands get no keys, except those that a skill needs", async () => {
  put(join(process.env.HOME, ".proem/.env"), "FROM_FILE=leak\nNEEDED_ID=needed");
  const secrets = {
    OPENAI_API_KEY: "leak",
    PROEM_TOKEN: "leak",
    AWS_BEARER_TOKEN_BEDROCK: "leak",
    DB: "postgres://me:leak@db/a",
    COPY: "dummy-key-for-tests",
  };
  const metadata = 'metadata: {"openclaw":{"primaryEnv":"MAPS_KEY","requires":{"env":["NEEDED_ID","OPENAI_API_KEY"]}}}';
  const { call, text } = await startAgent({
    files: { "skills/maps/SKILL.md": skillFile("maps", "Maps.", metadata) },
    config: {
      ...UNASKED,
      env: { vars: { SET: "in-config" } },
      skills: { entries: { maps: { apiKey: "maps-0123456789abcdef" } } },
    },
    env: { ...process.env, ...secrets, PLAIN: "plain", GIT_CONFIG_KEY_0: "core.pager", PATH: `.:${process.env.PATH}` },
  });
  expect(await call("exec", { command: "env > env.txt; echo $MAPS_KEY" })).toBe("[hidden]");
  expect(text("env.txt")).not.toMatch(/leak|dummy-key|PATH=\.:/);
  expect(text("env.txt").split("\n")).toEqual(
    expect.arrayContaining([
      "PLAIN=plain",
      "GIT_CONFIG_KEY_0=core.pager",
      "SET=in-config",
      "NEEDED_ID=needed",
      "MAPS_KEY=maps-0123456789abcdef",
    ]),
  );
});

test("a timeout ends the whole group, even a child that ignores it", async () => {
  const { call, text } = await startAgent({ config: UNASKED });
  const command = "(trap '' TERM; exec sleep 600) & echo $! > pid; wait";
  expect(await call("exec", { command, timeoutSeconds: 2, yieldMs: 50_000 })).toMatch(/timed out after 2 s/);
  await until(() => expect(isRunning(Number(text("pid")))).toBe(false));
});

test("what a command starts with & does not hold up the turn, and ends with the agent", async () => {
  const { calls, agent } = await startAgent({ config: UNASKED });
  const results = await calls(
    ["sleep 600 & echo $!", "sleep 600 >/dev/null 2>&1 & echo $!"].map((command) => [
      "exec",
      { command, yieldMs: 600_000 },
    ]),
  );
  const pids = results.map((result) => Number.parseInt(result, 10));
  expect(results[0]).toMatch(/running in the background/);
  expect(pids.map(isRunning)).toEqual([true, true]);
  await agent.close();
  await until(() => expect(pids.map(isRunning)).toEqual([false, false]));
});

test("stopping a turn ends its command, and a question that is never answered", async () => {
  const { agent, model, workspace, text } = await startAgent();
  for (const approve of [() => true, () => new Promise(() => put(join(workspace, "pid"), "4194305"))]) {
    rmSync(join(workspace, "pid"), { force: true });
    const stop = new AbortController();
    model.script.push({ call: { name: "exec", input: { command: "echo $$ > pid; sleep 600", yieldMs: 600_000 } } });
    const turn = agent.run({ message: "Go.", signal: stop.signal, approve });
    await until(() => expect(text("pid")).toMatch(/\d/));
    stop.abort(new Error("stopped"));
    await expect(turn).rejects.toThrow("stopped");
    expect(isRunning(Number(text("pid")))).toBe(false);
  }
});

test("a background command wakes its session, with one prefix throughout and no key", async () => {
  const { agent, model, call, workspace, heard } = await startAgent({
    config: UNASKED,
    files: { key: "dummy-key-for-tests" },
  });
  expect(await call("exec", { command: `${WAIT}; echo built; cat key`, yieldMs: 1 }, { channel: "telegram" })).toMatch(
    /will be woken/,
  );
  put(join(workspace, "go"), "");
  await agent.idle();
  expect(lastWords(model.requests[2])).toMatch(/exited with code 0.\nbuilt\n\[hidden\]/);
  expect(addedBy(model.requests[1], model.requests[2])).toBeDefined();
  expect(heard).toMatchObject([
    { session: "main", trigger: "wake", channel: "telegram", result: { ledger: { kind: "keep" } } },
  ]);
});

test("no wake-up follows a result that the model has fetched, even one that was ready before it asked", async () => {
  const { agent, model, heard } = await startAgent({ config: UNASKED });
  let id = "";
  model.script.push(
    { call: { name: "exec", input: { command: `echo $$ > pid; ${WAIT}; echo built`, background: true } } },
    (request) => {
      id = idOf(lastWords(request));
      const command = "touch go; until [ -s pid ] && ! kill -0 $(cat pid) 2>/dev/null; do sleep 0.02; done";
      return { call: { name: "exec", input: { command } } };
    },
    () => ({ call: { name: "process", input: { action: "poll", sessionId: id, timeout: 30_000 } } }),
  );
  await agent.run({ message: "Build." });
  await agent.idle();
  expect(lastWords(model.requests.at(-1))).toContain("built\\nThe command exited with code 0.");
  expect([model.requests.length, heard]).toEqual([4, []]);
});

test("process sends input, pages the log, lists and kills, for its own session only", async () => {
  const { agent, call, calls, heard } = await startAgent({
    config: UNASKED,
    defaults: { contextLimits: { toolResultMaxChars: 500 } },
  });
  const started = await calls(["cat; seq 1000", "sleep 600"].map((command) => ["exec", { command, background: true }]));
  const [cat, sleeper] = started.map(idOf);
  expect(await call("process", { action: "kill", sessionId: sleeper }, { session: "other" })).toMatch(/There are none/);
  const inputs = [
    { action: "submit", sessionId: cat, data: "first" },
    { action: "paste", sessionId: cat, text: "second\n", eof: true },
    { action: "poll", sessionId: cat, timeout: 30_000 },
    { action: "log", sessionId: cat, offset: 1, limit: 2 },
    { action: "write", sessionId: cat, data: "late" },
    { action: "kill", sessionId: sleeper },
    { action: "list" },
  ];
  expect(await calls(inputs.map((input) => ["process", input]))).toEqual([
    "Sent.",
    "Sent.",
    expect.stringMatching(/^\[Earlier output is left out.*\n[\d\n]+\n1000\nThe command exited with code 0\.$/),
    "second\n1\n[There is more. Continue with offset=3.]\nThe command exited with code 0.",
    "Error: The command no longer takes input.",
    "The command was killed.",
    `${cat} exited with code 0: cat; seq 1000\n${sleeper} was killed: sleep 600`,
  ]);
  await agent.idle();
  expect(heard).toEqual([]);
});

test("the next process tells the model of a command that closing cut short", async () => {
  const { agent, model, call, open } = await startAgent({ config: UNASKED });
  await call("exec", { command: "sleep 600", background: true });
  await agent.close();
  expect(model.requests).toHaveLength(2);
  await (await open()).run({ message: "Well?" });
  expect(lastWords(model.requests[2])).toMatch(/sleep 600\) was stopped/);
});

test("if the sandbox cannot start, nothing runs", async () => {
  const bin = folder();
  const { call, workspace } = await startAgent({
    config: UNASKED,
    defaults: { sandbox: { mode: "all", workspaceAccess: "rw" } },
    env: { ...process.env, PATH: bin },
  });
  expect(await call("exec", { command: ": > ran" })).toMatch(/nothing ran: bubblewrap \(bwrap\) is not on PATH/);
  chmodSync(put(join(bin, "bwrap"), "#!/bin/sh\necho 'No permission for a namespace' >&2; exit 1\n"), 0o755);
  expect(await call("exec", { command: ": > ran" })).toMatch(/nothing ran: No permission/);
  expect(await call("exec", { command: ": > ran", elevated: true })).toMatch(/not available/);
  expect(await call("exec", { command: ": > ran", host: "gateway" })).toMatch(/Elevated commands are not available/);
  expect(() => readFileSync(join(workspace, "ran"))).toThrow();
});

test("a command has input only where the call expects it to go on in the background", async () => {
  const { call } = await startAgent({ config: { tools: { exec: { security: "full", backgroundMs: 60_000 } } } });
  expect(await call("exec", { command: "cat; test -c /dev/stdin && echo none" })).toBe("none");
  const sessionId = idOf(await call("exec", { command: "read word; echo $word", yieldMs: 0 }));
  expect(await call("process", { action: "submit", sessionId, data: "late" })).toBe("Sent.");
});

test("a call can ask for approval where the rules need none", async () => {
  const { call } = await startAgent({ config: UNASKED, approve: () => false });
  expect(await call("exec", { command: "true", ask: "always" })).toMatch(/did not approve/);
});
