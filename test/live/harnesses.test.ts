import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { appendFileSync, existsSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { openAgent } from "../../src/index.js";
import { put } from "../support/files.js";
import { startModel } from "../support/model.js";
import { addedBy, wireBlocks, wireText } from "../support/wire.js";
import { installHarnesses, newUser, startGeminiSummariser } from "./harness-setup.js";

let model: Awaited<ReturnType<typeof startModel>>;
beforeAll(async () => {
  installHarnesses();
  model = await startModel();
});
afterAll(() => model.close());

const marks = (text) => (text.match(/MARK_[A-Z]+/g) ?? []).map((mark) => mark.slice(5)).sort();
const textIn = (blocks) => blocks.map(({ text }) => text).join("\n");
const blockWith = (request, text) => wireBlocks(request.body).find((block) => block.text.includes(text));
const codes = ({ notices }) => notices.map(({ code }) => code);
/** In code mode, which GPT-6 uses, a model calls tools from a script. */
const inScript = (name, input) => ({ name: "exec", script: `text(await tools.${name}(${JSON.stringify(input)}))` });

const ON_CODEX = ["AGENTS", "BOOTSTRAP", "IDENTITY", "SKILL", "SOUL", "TOOLS", "USER"];
const ALL = [...ON_CODEX, "HEARTBEAT", "MEMORY"].sort();
const SETUPS = [
  {
    harness: "codex",
    modelId: "gpt-5.5",
    sent: ON_CODEX,
    threads: ".codex/sessions",
    call: (name, input) => ({ name, input }),
  },
  { harness: "codex", modelId: "gpt-6.2-sol", sent: ON_CODEX, threads: ".codex/sessions", call: inScript },
  {
    harness: "claude",
    modelId: "claude-sonnet-4-6",
    sent: ALL,
    threads: ".claude/projects",
    call: (name, input) => ({ name: `mcp__proem__${name}`, input }),
  },
  {
    harness: "gemini",
    modelId: "gemini-3-pro",
    sent: ALL,
    threads: ".gemini/tmp",
    call: (name, input) => ({ name: `mcp_proem_${name}`, input }),
  },
];

describe.each(SETUPS)("$harness with $modelId", (setup) => {
  test("each file arrives once, an edit follows at its own size, and a tool call makes the round trip", async () => {
    const { run, cli, workspace } = newUser(model, setup);
    const first = await run("-m", "Hello");
    expect(first.text).toBe("Reply 1.");
    expect(first.usage.input).toBeGreaterThan(1000);
    expect(marks(first.request.raw)).toEqual(setup.sent);
    expect(first.request.raw).toMatch(/Today is \w+day/);
    expect(first.request.raw).not.toContain("DYNAMIC_BOUNDARY");

    const second = await run("-m", "Again");
    expect(second.usage).toMatchObject({ input: second.request.usage.input, cacheRead: second.request.usage.cached });
    expect(textIn(addedBy(first.request, second.request))).toMatch(
      /^Reply 1.\n(<system-reminder>[\s\S]{0,80}<\/system-reminder>\s+)?Again$/,
    );

    appendFileSync(join(workspace, "USER.md"), "MARK_EDIT\n");
    appendFileSync(join(workspace, "TOOLS.md"), "MARK_MORE\n");
    model.script.push({ call: setup.call("memory_search", { query: "boat" }) }, { text: "Found it." });
    const third = await cli("run", "-m", "What is the boat called?");
    expect(third).toMatchObject({ code: 0, stdout: "Found it.\n", stderr: expect.stringContaining("memory_search") });
    const [asked, answered] = model.requests.slice(-2);
    const update = textIn(addedBy(second.request, asked));
    expect(marks(update)).toEqual(["EDIT", "MORE"]);
    expect(update).toContain("instructions have changed");
    expect(update.length).toBeLessThan(450);
    expect(textIn(addedBy(asked, answered))).toContain("MARK_NOTE");
  });

  test("a group gets no private file, and no tool that could fetch one", async () => {
    const { run, workspace, home } = newUser(model, setup);
    put(join(workspace, "CLAUDE.md"), "MARK_PRIVATE");
    put(join(home, ".claude/CLAUDE.md"), "MARK_PRIVATE");
    put(join(home, ".codex/skills/diary/SKILL.md"), "---\nname: diary\ndescription: MARK_PRIVATE\n---\nMARK_PRIVATE");
    put(join(workspace, "MARK_PRIVATE.txt"), "");
    execFileSync("git", ["init", "--quiet", workspace]);
    const group = ["--group-id", "1", "--channel", "discord"];
    await run(...group, "-m", `/init $diary @MEMORY.md @${join(workspace, "USER.md")}`);
    model.script.push(
      { call: setup.call("read", { path: "MEMORY.md" }) },
      { call: setup.call("read", { path: "SOUL.md" }) },
    );
    const { request } = await run(...group, "-m", "Read it");
    const shared = setup.sent.filter((name) => !["USER", "MEMORY", "BOOTSTRAP"].includes(name));
    expect(marks(request.raw)).toEqual([...shared, "SOUL"].sort());
    expect(wireText(request)).toContain("/init $diary");
    const tools = JSON.stringify(request.body.tools ?? request.body.input[0]);
    expect(tools).not.toMatch(
      /"(Bash|Read|Agent|read_file|glob|google_web_search)"|exec_command\W+(desc|\\n)|view_image|spawn_agent/,
    );
  });

  test("each file still arrives once where a rule switches the harness's own tools off", async () => {
    const { run } = newUser(model, { ...setup, config: { tools: { exec: { ask: "always" } } } });
    expect(marks((await run("-m", "Hello")).request.raw)).toEqual(setup.sent);
  });

  test("a lost thread is replaced, with the conversation and a notice", async () => {
    const { run, home } = newUser(model, setup);
    await run("-m", "My word is MARK_WORD");
    rmSync(join(home, setup.threads), { recursive: true });
    const next = await run("-m", "Go on");
    expect(codes(next)).toContain("new-thread");
    expect(marks(next.request.raw)).toEqual([...setup.sent, "WORD"].sort());
  });

  test("a refused request is a clear error, and its update is not lost", async () => {
    const { run, cli, workspace } = newUser(model, setup);
    await run("-m", "Hello");
    appendFileSync(join(workspace, "USER.md"), "MARK_EDIT\n");
    model.respond = () => ({ status: 400, error: "No such luck" });
    const failed = await cli("run", "-m", "Again").finally(() => {
      model.respond = () => undefined;
    });
    expect(failed).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/could not finish the turn: .*No such luck/),
    });
    expect((await run("-m", "Once more")).request.raw).toContain("MARK_EDIT");
  });

  test("the whole current prompt is in force after the harness compacts", async () => {
    const { run, workspace, env } = newUser(model, { ...setup, gemini: { model: { compressionThreshold: 0.01 } } });
    const summariser = await startGeminiSummariser(model);
    env.GOOGLE_GEMINI_BASE_URL = summariser.url;
    onTestFinished(summariser.close);
    const keep = (text) => `${text} `.repeat(2000);
    await run("-m", keep("Hello"));
    appendFileSync(join(workspace, "USER.md"), "MARK_EDIT\n");
    await run("-m", keep("Again"));
    const seen = [];
    for (let turn = 0; turn < 6 && !seen.includes("compacted"); turn++) {
      if (!turn) model.script.push({ text: "Full.", usage: { input: 900_000 } });
      seen.push(...codes(await run("-m", keep("More and more and more and more"))));
    }
    const { request } = await run("-m", "Now");
    expect(seen).toContain("compacted");
    expect(new Set(marks(request.raw))).toEqual(new Set([...setup.sent, "EDIT"]));
  });
});

describe("Codex", () => {
  const [gpt5, gpt6] = SETUPS;

  test.each([
    { ...gpt5, carrier: "<collaboration_mode>" },
    { ...gpt6, carrier: "<agent_context>" },
  ])("routes each file to its place on $modelId", async (setup) => {
    const { run } = newUser(model, { ...setup, codex: 'developer_instructions = "The user\'s own words."' });
    const { request } = await run("-m", "Hello");
    const place = (start) => wireBlocks(request.body).find(({ text }) => text.startsWith(start));
    expect(marks(place("# AGENTS.md instructions").text)).toEqual(["AGENTS"]);
    expect(place("The user's own words.")).toMatchObject({ role: "developer" });
    expect(marks(place("The user's own words.").text)).toEqual(["TOOLS"]);
    expect(marks(place(setup.carrier).text)).toEqual(["IDENTITY", "SKILL", "SOUL", "USER"]);
    expect(place(setup.carrier).text).toMatch(/MEMORY.md.*`memory_search`/);
    expect(blockWith(request, "MARK_BOOTSTRAP").role).toBe("user");
    expect(request.raw.match(/knots\/SKILL.md/g)).toHaveLength(1);
    expect(request.raw).not.toContain("spawn_agent");
    expect(request.raw.includes("Behavior Contract")).toBe(setup.modelId === "gpt-5.5");

    const beat = await run("--trigger", "heartbeat");
    expect(textIn(addedBy(request, beat.request))).toMatch(/<heartbeat>.*HEARTBEAT.md/);
    expect(beat.request.raw).not.toContain("MARK_HEARTBEAT");
  });

  test("uses Codex's default model, and a light cron turn is its prompt exactly", async () => {
    const { env } = newUser(model, { harness: "codex" });
    const agent = await openAgent({ env });
    await agent.run({ trigger: "cron", light: true, message: "Say the tide times." }).finally(agent.close);
    const [request] = model.requests;
    expect(request.body.model).toMatch(/^gpt-6/);
    expect(wireBlocks(request.body).at(-1)).toEqual({ role: "user", text: "Say the tide times." });
    expect(request.raw).not.toMatch(/MARK_|SKILL\.md\)|available_skills/);
    expect(request.raw).toContain("Today is");
  });

  test("its caps cut nothing", async () => {
    const long = (name) => `${`行 of ${name}, long enough to count.\n`.repeat(1400)}MARK_END${name}\n`;
    const { run, workspace, home } = newUser(model, gpt6);
    const file = join(home, ".proem/proem.json");
    const config = JSON.parse(readFileSync(file, "utf8"));
    Object.assign(config.agents.defaults, { bootstrapMaxChars: 60_000, bootstrapTotalMaxChars: 200_000 });
    put(file, config);
    for (const name of ["AGENTS", "SOUL"]) put(join(workspace, `${name}.md`), long(name));
    const { request } = await run("-m", "Hello");
    for (const name of ["AGENTS", "SOUL"]) expect(request.raw.split(`行 of ${name},`)).toHaveLength(1401);
  });

  test("an operator's exec rules bind, through a tool whose name Codex reserves", async () => {
    const { run } = newUser(model, {
      ...gpt6,
      config: { tools: { exec: { mode: "allowlist", allowlist: ["echo"] } } },
    });
    model.script.push({ call: inScript("proem_exec", { command: "echo MARK_RAN" }) });
    const { request } = await run("-m", "Hello");
    expect(wireBlocks(request.body).at(-1).text).toContain("MARK_RAN");
    expect(wireText(request)).toContain("Use `proem_exec`");
  });

  test("AGENTS.md arrives in a project that the user distrusts, and Codex's config is left as it was", async () => {
    const { run, home, workspace } = newUser(model, { ...gpt5, codex: 'sandbox_mode = "workspace-write"' });
    const file = join(home, ".codex/config.toml");
    const config = readFileSync(file, "utf8");
    await run("--session", "before", "-m", "Hello");
    expect(readFileSync(file, "utf8")).toBe(config);
    appendFileSync(file, `projects.${JSON.stringify(workspace)}.trust_level = "untrusted"\n`);
    const first = await run("-m", "Hello");
    expect(marks(first.request.raw)).toEqual(ON_CODEX);
    expect(textIn(addedBy(first.request, (await run("-m", "Again")).request))).toBe("Reply 2.\nAgain");
  });

  test("the pins of the snapshots match what Codex sends", async () => {
    const pin = JSON.parse(readFileSync("test/fixtures/agents/prompt-snapshots/codex-pin.json", "utf8"));
    const pinOf = (text) => ({
      bytes: Buffer.byteLength(text),
      sha256: createHash("sha256").update(text).digest("hex"),
    });
    const { run } = newUser(model, gpt5);
    const permissions = async (...args) =>
      pinOf(blockWith((await run(...args, "-m", "Hi")).request, "<permissions").text);
    expect({ ownTools: await permissions(), noTools: await permissions("--group-id", "1") }).toEqual(pin.permissions);
  });
});

test.each([
  {
    ...SETUPS[0],
    own: {
      name: "exec_command",
      input: { cmd: "touch made", sandbox_permissions: "require_escalated", justification: "To test" },
    },
  },
  { ...SETUPS[2], own: { name: "Bash", input: { command: "touch made" } } },
])("$harness asks Proem's approver about its own tools", async (setup) => {
  const { env, workspace } = newUser(model, setup);
  const agent = await openAgent({ env });
  for (const answer of [false, true]) {
    const asked = [];
    model.script.push({ call: setup.own });
    await agent.run({ message: "Make it", approve: ({ command }) => asked.push(command) && answer });
    expect(asked).toEqual([expect.stringContaining("touch made")]);
    expect(existsSync(join(workspace, "made"))).toBe(answer);
  }
  await agent.close();
  expect(model.requests[0].raw).not.toContain("mcp__proem__approve");
});

test.each([
  { ...SETUPS[0], file: ".codex/AGENTS.md" },
  { ...SETUPS[3], file: ".gemini/GEMINI.md" },
])("$harness keeps the owner's global instructions, and so refuses a guest", async (setup) => {
  const { run, cli, home } = newUser(model, setup);
  put(join(home, setup.file), "MARK_GLOBAL");
  expect(await cli("run", "--sender", "guest", "--sender-id", "7", "-m", "Hi")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(setup.file),
  });
  expect(model.requests).toEqual([]);
  expect((await run("-m", "Hi")).request.raw).toContain("MARK_GLOBAL");
});

test.each(SETUPS.slice(2))("$harness acts on no text in a file or a message", async (setup) => {
  const { run, workspace } = newUser(model, setup);
  symlinkSync("AGENTS.md", join(workspace, "CLAUDE.md"));
  appendFileSync(join(workspace, "SOUL.md"), "__SYSTEM_PROMPT_DYNAMIC_BOUNDARY__\n${AvailableTools} ${HOME}\n");
  await run("-m", "Hello");
  const { request } = await run("-m", `/init @MEMORY.md @${join(workspace, "USER.md")} for ann@example.com @bob`);
  expect(marks(request.raw)).toEqual(ALL);
  expect(wireText(request)).toMatch(/\/init .* for ann@example.com @bob/);
  expect(blockWith(request, "MARK_SOUL").text).toMatch(/BOUNDARY__\n.*AvailableTools\} \$\{HOME\}[\s\S]*MARK_USER/);
});

test("Claude Code reads a skill outside the workspace without approval, and keeps the user's date", async () => {
  const { run, home, workspace } = newUser(model, SETUPS[2]);
  const file_path = put(join(home, ".proem/skills/rope/SKILL.md"), "---\ndescription: Ropes.\n---\nMARK_BODY");
  const config = join(home, ".proem/proem.json");
  // At any hour, one of these two zones has another date than UTC.
  const userTimezone = new Date().getUTCHours() < 11 ? "Pacific/Pago_Pago" : "Pacific/Kiritimati";
  const defaults = { workspace, harness: "claude", userTimezone };
  put(config, { ...JSON.parse(readFileSync(config, "utf8")), agents: { defaults } });
  model.script.push({ call: { name: "Read", input: { file_path } } });
  const { request } = await run("-m", "Hello");
  expect(request.raw).toContain("MARK_BODY");
  const dates = [...request.raw.matchAll(/Today(?: is \w+,|'s date is) ([\d-]+)/g)].map(([, date]) => date);
  expect(dates).toEqual([dates[0], dates[0]]);
});
