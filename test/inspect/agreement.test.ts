import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import { describe, expect, test, vi } from "vitest";
import { skillFile } from "../support/files.js";
import { MODELS } from "../support/model.js";
import { wireBlocks } from "../support/wire.js";
import { numbered, setUp, sum } from "./setup.js";

const SENTENCES = {
  English: "Check the oven and the flour stock before the shop opens, and keep each reply short.",
  Japanese: "開店の前にオーブンと小麦粉の在庫を確認し、返事はいつも短くしてください。",
  Persian: "پیش از باز شدن مغازه، فر و موجودی آرد را بررسی کن و پاسخ‌ها را کوتاه نگه دار.",
};

const tokensOf = ({ body }) => sum(wireBlocks(body).map(({ text }) => countTokens(text)));

describe.each(Object.entries(SENTENCES))("a workspace in %s", (_, sentence) => {
  test.each(Object.values(MODELS))("render, export, context and the request agree on %s", async (ref) => {
    const files = {
      "AGENTS.md": numbered(sentence, 40),
      "MEMORY.md": numbered(sentence, 10),
      "skills/oven/SKILL.md": skillFile("oven", sentence),
    };
    const { agent, model, save } = await setUp(files, { ref });
    const { text } = await agent.render();
    const turn = { session: "main", message: sentence };

    for (const edit of [undefined, `${numbered(sentence, 11)}\n`]) {
      if (edit) save("MEMORY.md", edit);
      const [preview, report] = [await agent.renderRequest(turn), await agent.context(turn)];
      await agent.run(turn);
      const [received, exported] = [model.requests.at(-1), await agent.export({ session: "main" })];
      const system = wireBlocks(received.body).filter(({ role }) => role === "system" || role === "developer");

      expect(preview.body).toBe(received.raw);
      expect(exported).toMatchObject({ body: received.raw, exact: true, system: text, notices: [] });
      expect(
        system
          .map((block) => block.text)
          .join("\n\n")
          .slice(0, text.length),
      ).toBe(text);
      expect(Math.abs(report.totalTokens / tokensOf(received) - 1)).toBeLessThan(0.01);
    }
  });
});

test("every request of any session exports byte for byte", async () => {
  const { agent, model, save } = await setUp({ "AGENTS.md": "Be brief." });
  const steps = {
    plain: () => ({}),
    edit: (n) => void save("MEMORY.md", `Fact ${n}.`),
    tool: () =>
      void model.script.push({ reasoning: "Look first.", call: { name: "read", input: { path: "AGENTS.md" } } }),
    channel: () => ({ channel: "telegram" }),
    model: () => ({ model: MODELS.responses }),
    tools: () => ({ tools: ["read"] }),
    compact: () => ({ message: "/compact" }),
    reset: () => ({ message: "/new" }),
  };
  let sessions = 0;
  const property = fc.asyncProperty(
    fc.array(fc.constantFrom(...Object.keys(steps)), { minLength: 3, maxLength: 7 }),
    async (names) => {
      const session = `s${++sessions}`;
      model.requests.length = 0;
      for (const [n, name] of ["plain", ...names].entries()) {
        await agent.run({ session, message: `Question ${n}`, ...steps[name](`${session}.${n}`) }).catch((error) => {
          if (error.code !== "nothing-to-compact") throw error;
        });
      }
      const bodies = [];
      for (let turn = 1; turn <= (await agent.status({ session })).turns; turn++) {
        const { requests } = await agent.export({ session, turn });
        for (let request = 1; request <= requests; request++)
          bodies.push((await agent.export({ session, turn, request })).body);
      }
      expect(bodies).toEqual(model.requests.map(({ raw }) => raw));
    },
  );
  await fc.assert(property, { seed: 6, numRuns: 10 });
});

test("export prints a turn's last request, and names a turn or session that is not there", async () => {
  const { agent, model, cli } = await setUp({ "AGENTS.md": "Be brief." });
  model.script.push({ call: { name: "read", input: { path: "AGENTS.md" } } });
  for (const message of ["One", "Two", "/compact"]) await agent.run({ message });

  expect(await cli("export")).toMatchObject({ code: 0, stdout: `${model.requests[2].raw}\n` });
  expect(JSON.parse((await cli("export", "--session", "main", "--turn", "1", "--json")).stdout)).toMatchObject({
    body: model.requests[1].raw,
    request: 2,
    requests: 2,
  });
  const [late, unknown] = await Promise.all([cli("export", "--turn", "9"), cli("export", "--session", "mian")]);
  expect(late).toMatchObject({
    code: 1,
    stderr: 'proem: Session "main" has 2 turns, and no turn 9. Choose from 1 to 2.\n',
  });
  expect(unknown).toMatchObject({ code: 1, stderr: 'proem: There is no session "mian". Choose one of: main.\n' });
  await expect(agent.export({ turn: 0 })).rejects.toThrow("no turn 0");
});

test("export says so when the stored session no longer gives what was sent", async () => {
  const { agent, cli } = await setUp({ "AGENTS.md": "Be brief." });
  await agent.run({ message: "Hello" });
  const state = join(process.env.HOME, ".proem");
  const log = join(
    state,
    readdirSync(state, { recursive: true }).find((name) => name.endsWith(".jsonl")),
  );
  writeFileSync(log, readFileSync(log, "utf8").replace("Hello", "Goodbye"));

  const { code, stderr } = await cli("export");
  expect(code).toBe(1);
  expect(stderr).toContain("not the exact body");
});

test("a session in the caller's own loop shows what is stored, and has no request to export", async () => {
  const { agent, save } = await setUp({ "AGENTS.md": "Be brief." });
  const messages = [{ role: "user", content: "Hello" }];
  await agent.prepare({ session: "own", messages });
  save("MEMORY.md", "The oven is new.");
  await agent.prepare({
    session: "own",
    messages: [...messages, { role: "assistant", content: "Hi" }, { role: "user", content: "So?" }],
  });

  await expect(agent.export({ session: "own" })).rejects.toThrow("was run by the calling program");
  const report = await agent.context({ session: "own" });
  expect(report.runBy).toBe("the calling program");
  expect(report.groups.tools).toBe(0);
  expect(report.groups.updates).toBeGreaterThan(0);
  const explained = await agent.explain({ session: "own" });
  expect(explained.turns.map(({ kind }) => kind)).toEqual(["rebase", "append"]);
  expect(explained.next).toBeUndefined();
});

test("explain names what each turn did, and what the next would cost", async ({ onTestFinished }) => {
  const { agent, model, save, cli } = await setUp({
    "AGENTS.md": numbered(SENTENCES.English, 30),
    "USER.md": "Bakes.",
  });
  model.respond = () => ({ text: "Done.", usage: { input: 1000, cached: 900 } });
  await agent.run({ message: "One" });
  await agent.run({ message: "Two" });
  save("USER.md", "Bakes rye.");
  await agent.run({ message: "Three" });
  await agent.run({ message: "Four", tools: ["read", "write"] });
  await agent.run({ message: "Five", tools: ["read", "exec"] });
  save("skills/oven/SKILL.md", skillFile("oven", "Heats the oven."));

  const { turns, next } = await agent.explain({ message: "Six" });
  expect(turns.map(({ kind, reason }) => reason ?? kind)).toEqual(["start", "keep", "append", "append", "append"]);
  expect(turns[2]).toMatchObject({
    cause: "USER.md changed",
    changed: ["file:USER.md"],
    usage: { input: 1000, cacheRead: 900 },
  });
  expect(model.requests[2].raw).toContain(JSON.stringify(turns[2].note).slice(1, -1));
  expect(turns[3].cause).toContain("the tool edit was removed");
  expect(turns[4].cause).toContain("the tool exec was added, the tool write was removed");
  expect(next).toMatchObject({ kind: "append", cold: false });
  expect(next.cause).toContain("the skill oven was added");
  expect(Math.abs(next.cachedTokens / tokensOf(model.requests[4]) - 1)).toBeLessThan(0.01);
  expect(next.totalTokens).toBe((await agent.context({ session: "main", message: "Six" })).totalTokens);
  expect((await agent.explain({ thinking: "high" })).next).toMatchObject({ reason: "effort", cachedTokens: 0 });
  expect((await cli("explain")).stdout).toMatch(/3 +user +900 +100 +\$[\d.]+ +append +USER.md changed \(\d+ tokens\)/);
  expect((await agent.status()).turns).toBe(5);

  onTestFinished(() => vi.useRealTimers());
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 3_600_000 });
  expect((await agent.explain()).next).toMatchObject({ reason: "expired", cold: true, cachedTokens: 0 });
});
