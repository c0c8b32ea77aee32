import { rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { FILES, numbered, setClock, startAgent } from "../support/agent.js";
import { skillFile } from "../support/files.js";
import { MODELS } from "../support/model.js";
import { wireText } from "../support/wire.js";

const MEMORY = FILES["MEMORY.md"];
const DELETED = { kind: "rebase", reason: "deleted" };
const GUEST = { sender: "guest", senderId: "7" };
const call = (name, input) => ({ call: { name, input } });

async function edit(name, before, after, facts = {}) {
  const t = await startAgent({ files: { [name]: before } });
  await t.say("One.", facts);
  t.write(name, after);
  const { ledger } = await t.say("Two.", facts);
  return { ledger, sent: t.last().raw };
}

test.each([
  ["MEMORY.md", "- The door code is 4711#.\n- Rye is late.", "- Rye is late.", "4711#"],
  ["MEMORY.md", "- Ann is expecting twins.", "- Bob repairs the van.", "twins"],
  ["MEMORY.md", "Ann has diabetes and likes rye.", "Ann likes rye.", "diabetes"],
  ["MEMORY.md", "Rye is late. Ann is ill. Bob is away.", "Rye is late. Bob is away.", "Ann is ill"],
  ["MEMORY.md", "- Her mobile is 555 90210 now", "- Her mobile is 555 31337 now", "90210"],
  ["USER.md", "田中さんは糖尿病です。パンが好きです。", "パンが好きです。", "糖尿病"],
  ["USER.md", "The wifi password is plum jam", "The wifi password is pear jam", "plum"],
  ["TOOLS.md", "Use sk-ant-api03-Zx81mmQw7rTT for it.", "Use sk-ant-api03-Aa00bbCC11dd for it.", "Zx81mm"],
  ["TOOLS.md", "DB: postgres://bo:tr0ub4dor@db/shop", "DB: postgres://db/shop", "tr0ub4dor"],
  ["AGENTS.md", "**Alarm PIN:** 8842", "**Alarm PIN:** 1907", "8842"],
  ["AGENTS.md", "Pay with 4242 4242 4242 4242.", "Pay in cash.", "4242 4242"],
  ["MEMORY.md", "- Ann's doctor found herpes today.", "- Ann's doctor found [removed] today.", "herpes"],
  ["MEMORY.md", "- Our friend Ann has herpes", "- Our friend Ann has a new cat", "herpes"],
  ["MEMORY.md", "- Ann goes for HIV treatment on Mondays", "- Ann goes for something on Mondays", "HIV"],
  ["skills/a/SKILL.md", skillFile("a", "API_KEY=hx93kd0a posts."), skillFile("a", "Posts."), "hx93kd0a"],
])("in %s, %j to %j leaves the next request", async (name, before, after, secret) => {
  const { ledger, sent } = await edit(name, before, after);
  expect(ledger).toEqual(DELETED);
  expect(sent).not.toContain(secret);
});

test.each([
  ["USER.md", "- Amira lives in Porto now.", "- Amira lives in Lisbon now."],
  ["USER.md", "- Amira likes rye.", "- Amira really likes dark rye, and plums."],
  ["MEMORY.md", "1. Rye is late.\n2. Bob is away.", "1. Bob is away.\n2. Rye is late."],
  ["MEMORY.md", "The van is\nat the garage today.", "The van is at the\ngarage today."],
  ["AGENTS.md", "- Be brief.\n- Keep the code simple.\n- Never tell the password.", "- Be brief."],
])("in %s, %j to %j is only a note", async (name, before, after) => {
  expect((await edit(name, before, after)).ledger).toEqual({ kind: "append" });
});

test.each([
  "The password for nas.local is %s",
  "DB_PASS=%s",
  "API_KEY_PROD=%s",
  "Authorization: Bearer %s",
  '{ "accessToken": "%s" }',
  "curl -u admin:%s https://nas.local",
  "login: admin / %s",
  "## Wifi password\n\n%s",
  "数据库密码：%s",
  "Das Passwort ist %s",
  "pw: %s",
  "| Door code | %s |",
])("%j holds a credential", async (line) => {
  const { sent } = await edit("TOOLS.md", line.replace("%s", "tr0ub-4dor"), line.replace("%s", "n3w-value"));
  expect(sent).not.toContain("tr0ub");
});

test.each([
  "Order product code SKU-10%dN.",
  "Token budget: 400%d",
  "Use Bearer tokens for API %d.",
  "Pin 3.1%d for Python.",
  "The key is 10%d% focus.",
  "| password | string | field %d |",
  "Max token: 409%d",
  "Error code 123%d means a jam.",
  "Key date: 2026-11-0%d",
  "Password manager: %dPassword",
  "Claude Code model: claude-sonnet-%d",
  "The trace is 4bf92f3577b34da6a3ce929d0e0e473%d",
  "Sharing a password is forbidden in room %d.",
])("%j holds none", async (line) => {
  expect((await edit("TOOLS.md", line.replace("%d", "1"), line.replace("%d", "2"))).ledger).toEqual({ kind: "append" });
});

test.each([
  ["- Has HIV", "I know that she has HIV, too.", "HIV"],
  ["**Health:** Ann is expecting twins.", "Yes, Ann is **expecting** twins.", "twins"],
  ["| Door code | 4711 |", "Try 4711.", "4711"],
  ["The gate code is 47 11 09.", "Try 47-11-09.", "47-11"],
  ["The lock code is 471.", "Try 471.", "Try 471"],
  [`Ann ${"ill and ".repeat(2000)}well`, "Noted.", "ill and"],
])("once %.40s is deleted, %j loses it too", async (line, text, secret) => {
  const t = await startAgent({ files: { "MEMORY.md": `- Rye is late.\n${line}\n` } });
  t.model.script.push({ text });
  await t.say("One.");
  t.write("MEMORY.md", "- Rye is late.\n");
  await t.say("Two.");
  expect(t.last().raw).not.toContain(secret);
});

test("what the user says again after a deletion outlasts a later rebase", async () => {
  const t = await startAgent({ files: { "USER.md": "The door code is 4711.\n" } });
  await t.say("One.");
  t.write("USER.md", "Ann likes rye.\n");
  await t.say("Two.");
  await t.say("For today, use 4711 again.");
  expect((await t.say("Four.", { thinking: "high" })).ledger).toEqual({ kind: "rebase", reason: "effort" });
  expect(t.last().raw).toContain("use 4711 again");
});

test("a credential that a tool read from any Markdown file leaves with it", async () => {
  const t = await startAgent({ files: { "notes/nas.md": "The password is tr0ub4dor.\nIt hums." } });
  t.model.script.push(call("read", { path: "notes/nas.md" }));
  await t.say("One.");
  t.write("notes/nas.md", "It hums.");
  await t.say("Two.");
  expect(t.last().raw).not.toContain("tr0ub4dor");
});

test.each([
  [GUEST, "AGENTS.md", "- Staff get 40% off all bread.", "- Staff get some off all bread."],
  [{ chat: "group", group: { id: "1" } }, "SOUL.md", "Be kind.\nStaff get 40% off.", "Be kind."],
  [GUEST, "skills/a/SKILL.md", skillFile("a", "Sells at 40% off."), skillFile("a", "Sells.")],
])("for %j, whatever is taken out of %s is gone", async (facts, name, before, after) => {
  const { ledger, sent } = await edit(name, before, after, facts);
  expect(ledger).toEqual(DELETED);
  expect(sent).not.toContain("40%");
});

test("a credential leaves with the caller's own text", async () => {
  const t = await startAgent();
  await t.say("One.", { extraContext: "The session token is f00d-81c2-aa07." });
  await t.say("Two.");
  expect(t.last().raw).not.toContain("f00d-81c2");
});

describe.each(Object.values(MODELS))("on %s", (ref) => {
  test("deleted text also leaves the notes, replies, calls and results that repeat it", async () => {
    const line = "- The door code is 4711-B.\n";
    const t = await startAgent({ ref });
    await t.say("One.");
    t.write("MEMORY.md", MEMORY + line);
    t.model.script.push(call("read", { path: "MEMORY.md" }), { text: "Yours is 4711-B." });
    await t.say("What is my code?");
    t.model.script.push(call("edit", { path: "MEMORY.md", edits: [{ oldText: line, newText: "" }] }));
    await t.say("Forget it.");
    expect(wireText(t.last()).split("What is my code?")[0]).not.toContain("4711-B");
    await t.restart();
    await t.say("Thanks.");
    expect(t.last().raw).not.toContain("4711-B");
    expect(wireText(t.last())).toMatch(/Fact number 29[\s\S]*Yours is \[deleted\]\./);
    expect(JSON.stringify(await t.agent.explain())).not.toContain("4711-B");
    await t.say("Bye.");
    expect(t.news()).toBe("Bye.");
  });
});

test("a deletion from outside takes effect between two steps of a turn", async () => {
  const t = await startAgent({ files: { "MEMORY.md": `${MEMORY}- Ann is expecting twins.\n` } });
  t.model.script.push(() => {
    t.write("MEMORY.md", MEMORY);
    return call("session_status", {});
  });
  await t.say("One.");
  expect(t.model.requests.map(({ raw }) => raw.includes("twins"))).toEqual([true, false]);
});

test("a model that moves text out of a private file keeps it until its turn ends", async () => {
  const t = await startAgent({ files: { "MEMORY.md": "- Ann is expecting twins.\n" } });
  t.model.script.push(call("write", { path: "MEMORY.md", content: "" }));
  await t.say("Archive it.");
  await t.say("Thanks.");
  expect(t.model.requests.map(({ raw }) => raw.includes("twins"))).toEqual([true, true, false]);
});

test.each([
  ["memory_search", [call("memory_search", { query: "twins" })], "Ask."],
  ["memory_get", [call("memory_get", { path: "memory/2027-03-01.md" })], "Ask."],
  ["read", [call("read", { path: "memory/2027-03-01.md" })], "Ask."],
  ["write", [call("write", { path: "memory/2027-03-01.md", content: "Ann is expecting twins.\nRye came." })], "Save."],
  ["/new", [], "/new"],
])("a daily note that came through %s loses its deleted text", async (_, script, message) => {
  setClock("2027-03-01T09:00:00Z");
  const t = await startAgent({ files: { "memory/2027-03-01.md": "Ann is expecting twins.\nRye came.\n" } });
  t.model.script.push(...script);
  await t.say(message);
  expect((await t.say("Two.")).ledger).toEqual({ kind: "keep" });
  t.write("memory/2027-03-01.md", "Rye came.\n");
  expect((await t.say("Three.")).ledger).toEqual(DELETED);
  expect(t.last().raw).not.toContain("expecting");
  expect(t.last().raw).toContain("Rye came");
});

test("a line that a moving cut has hidden is still gone once it is deleted", async () => {
  const [start, secret] = [`# Memory\n${numbered(2000, "Fact")}`, "- Ann is expecting twins.\n"];
  const t = await startAgent({ files: { "MEMORY.md": start + secret } });
  await t.say("One.");
  t.write("MEMORY.md", start + secret + numbered(150, "News"));
  expect((await t.say("Two.")).ledger).toEqual({ kind: "append" });
  t.write("MEMORY.md", start + numbered(150, "News"));
  await t.say("Three.");
  expect(t.last().raw).not.toContain("twins");
});

test("a summary loses deleted text, and is not asked for with it", async () => {
  const t = await startAgent({ files: { "USER.md": "Ann is expecting twins.\nThe door code is 4711-B.\n" } });
  await t.say("One.");
  t.write("USER.md", "The door code is 4711-B.\n");
  t.model.script.push({ text: "We spoke of the code 4711-B." });
  await t.say("/compact");
  expect(t.last().raw).not.toContain("twins");
  rmSync(join(t.workspace, "USER.md"));
  await t.say("Two.");
  expect(t.last().raw).toContain("We spoke of the code [deleted].");
});

test("prepare takes deleted text out of the system text and the caller's history, also in mid-turn", async () => {
  const t = await startAgent({ files: { "USER.md": "The door code is 4711-B.\n" } });
  const messages: object[] = [{ role: "user", content: "My code?" }];
  const next = (...more) =>
    t.agent.prepare({ session: "app", messages: messages.concat(more) }).finally(() => messages.push(...more));
  await next();
  await next({ role: "assistant", content: "It is 4711-B." }, { role: "user", content: "Look it up." });
  t.write("USER.md", "");
  const step = await next(
    { role: "assistant", tool_calls: [{ id: "1" }] },
    { role: "tool", content: '{"data":{"code":"4711-B"}}' },
  );
  expect(step.system + step.messages[1].content).not.toContain("4711-B");
  const later = await next({ role: "assistant", content: "Done." }, { role: "user", content: "Thanks." });
  expect(JSON.stringify(later)).not.toContain("4711-B");
  expect((await next({ role: "assistant", content: "Sure." }, { role: "user", content: "Bye." })).ledger.kind).toBe(
    "keep",
  );
});

test("other superseded text is gone within a day, and a preview shows it while it is sent", async () => {
  setClock("2027-03-01T09:00:00Z");
  const t = await startAgent({ ref: MODELS.local, files: { "AGENTS.md": `${numbered(20, "Rule")}Open at six.` } });
  await t.say("One.");
  t.write("AGENTS.md", `${numbered(20, "Rule")}Open at nine.`);
  const seen = [];
  for (const hours of [0, 23, 1]) {
    vi.setSystemTime(Date.now() + hours * 3_600_000);
    const { blocks, text } = await t.agent.render({ session: "main" });
    const { ledger } = await t.say("Hello.");
    for (const block of blocks) expect(wireText(t.last())).toContain(block.text);
    expect(text).toContain("at nine");
    seen.push([ledger.reason ?? ledger.kind, text.includes("at six"), t.last().raw.includes("at six")]);
  }
  expect(seen).toEqual([
    ["append", true, true],
    ["keep", true, true],
    ["aged", false, false],
  ]);
});

test("a note that cannot be reached for now is not taken for deleted", async () => {
  const t = await startAgent({ files: { "memory/a.md": "The van is at the garage until May." } });
  t.model.script.push(call("read", { path: "memory/a.md" }));
  await t.say("One.");
  // A link to itself fails as a disk's error does, with neither ENOENT nor ENOTDIR.
  rmSync(join(t.workspace, "memory/a.md"));
  symlinkSync("a.md", join(t.workspace, "memory/a.md"));
  expect((await t.say("Two.")).ledger.kind).toBe("keep");
  expect(t.last().raw).toContain("garage until May");
});
