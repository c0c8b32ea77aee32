import { renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { memoryStore } from "../../src/index.js";
import { numbered, startAgent } from "../support/agent.js";
import { skillFile } from "../support/files.js";
import { inForce, partsOf } from "../support/reader.js";

const sections = (count) => Array.from({ length: count }, (_, n) => `## Topic ${n}\n\n${numbered(10, `Fact${n}`)}\n`);
const paragraph = (sentence) => Array.from({ length: 150 }, (_, n) => sentence(n)).join("");
const JAPANESE = paragraph((n) => `田中さんは${n}日に東京へ行きます。`);
const ENGLISH = paragraph((n) => `Order ${n} goes out by van. `);
const LINE = "- Rye comes on Friday.\n";

/** The note for one edit of AGENTS.md, which must leave the model with the fresh prompt. */
async function noteFor(before, after, facts = {}) {
  const t = await startAgent({ files: { "AGENTS.md": before }, store: memoryStore() });
  await t.say("Hello.", facts);
  t.write("AGENTS.md", after);
  await t.say("Hello.", facts);
  expect(inForce(t.last())).toEqual(partsOf((await t.agent.render(facts)).text));
  return t.news();
}

test.each([
  ["Japanese", JAPANESE, "は100日に東京", "は100日の朝に大阪"],
  ["English", ENGLISH, "Order 70 goes out by van", "Order 70 is held until Monday"],
])("an edit within a long paragraph of %s costs that sentence", async (_, text, old, now) => {
  const note = await noteFor(text, text.replace(old, now));
  expect(note).toContain(now);
  expect(note.length).toBeLessThan(400);
});

test.each([
  ["its budget", {}],
  ["a small window", { window: 12_000 }],
])("a line added to a file that is cut by %s does not repeat the list of what was left out", async (_, facts) => {
  const text = sections(120).join("");
  const note = await noteFor(text, text + LINE.repeat(3), facts);
  expect(note).toContain(LINE);
  expect(note).not.toContain('"Topic 70"');
});

test("sections that move are named, and not sent again", async () => {
  const all = sections(20);
  const moved = await noteFor(all.join(""), [...all.slice(5), LINE, ...all.slice(1, 5)].join(""));
  expect(moved).toContain(LINE);
  expect(moved).toContain('"Topic 0" in AGENTS.md has been removed');
  expect(moved).not.toContain("Fact3 number 5");
  expect((await noteFor(all.join(""), all.toReversed().join(""))).length).toBeLessThan(1200);
});

test("the skill that overflows the list costs its own entry", async () => {
  const skill = (n) => [`skills/s${n}/SKILL.md`, skillFile(`s${n}`, "Does one thing.")] as const;
  const t = await startAgent({
    files: Object.fromEntries(Array.from({ length: 9 }, (_, n) => skill(n))),
    tune: (config) => Object.assign(config, { skills: { limits: { maxSkillsInPrompt: 10 } } }),
  });
  await t.say("Hello.");
  for (const n of [9, 10]) {
    t.write(...skill(n));
    expect((await t.say("Hello.")).ledger).toEqual({ kind: "append" });
  }
  expect(t.news()).toContain("leaves out 1 skill");
});

test("any mix of moves and edits within lines adds up to the fresh file", async () => {
  const pieces = [
    ...sections(4),
    `${JAPANESE}\n`,
    `${ENGLISH}\n`,
    `${"ha ".repeat(200)}\n`,
    `${"👩‍👩‍👧".repeat(60)}\n`,
  ];
  const edit = fc.record({ at: fc.nat(9000), remove: fc.nat(40), add: fc.constantFrom("", "ha ", "…", "\n", "麦") });
  const order = fc.oneof(fc.constant(pieces), fc.shuffledSubarray(pieces, { minLength: 6 }));
  await fc.assert(
    fc.asyncProperty(order, fc.array(edit, { maxLength: 6 }), async (chosen, edits) => {
      const after = edits.reduce((text, { at, remove, add }) => text.toSpliced(at, remove, add), [...chosen.join("")]);
      expect((await noteFor(pieces.join(""), after.join(""))).isWellFormed()).toBe(true);
    }),
    { seed: 4, numRuns: 40 },
  );
});

const STEPS = Array.from(
  { length: 150 },
  (_, n) => `Weigh batch ${n} before it goes in, and write the weight on the sheet.`,
);
const wrapped = (width) => STEPS.join(" ").replace(new RegExp(`(.{1,${width}})(?: |$)`, "g"), "$1\n");
const listed = (from) => STEPS.map((step, n) => `${n + from}. ${step}\n`).join("");
const table = (pad) =>
  `| a | b |\n|${"-".repeat(pad + 3)}|---|\n${STEPS.map((step, n) => `| ${`${n}`.padEnd(pad)} | ${step} |\n`).join("")}`;

test.each([
  ["a paragraph is rewrapped", wrapped(72), wrapped(100)],
  ["a list is renumbered", listed(1), `1. Wash your hands.\n${listed(2)}`],
  ["a table is realigned", table(0), table(8)],
])("where %s, the note is as small as the change in meaning", async (_, before, after) => {
  expect((await noteFor(before, after)).length).toBeLessThan(250);
});

test.each([
  [
    "headings that are swapped",
    "# Allowed\n- Send email.\n# Never\n- Pay bills.\n",
    "# Never\n- Send email.\n# Allowed\n- Pay bills.\n",
    /"Never" in AGENTS.md now reads:\n> - Send email.\n.*"Allowed" in AGENTS.md now reads:\n> - Pay bills./,
  ],
  ["a line of two sentences", listed(1), `${listed(1)}- Lock up. Then call Ann.\n`, /\n> - Lock up. Then call Ann.\n/],
  [
    "an item that moves under another",
    "- Never:\n  - Lie.\n- Swear.\n",
    "- Never:\n  - Lie.\n  - Swear.\n",
    /\n> {3}- Swear./,
  ],
  [
    "a permission that is revoked",
    "# Rules\n- Be brief.\n- You may send email.\n",
    "# Rules\n- Be brief.\n",
    /no longer applies:\n> - You may send email./,
  ],
  [
    "a word in a long, wrapped rule",
    wrapped(72),
    wrapped(72).replace("batch 70", "crate 70"),
    /\n> Weigh crate 70 before it goes in, and write the weight on the sheet.\n/,
  ],
])("a note gives %s in whole sentences", async (_, before, after, expected) => {
  expect(await noteFor(before, after)).toMatch(expected);
});

test("a removed skill is not to be used, and a renamed folder of skills costs one sentence", async () => {
  const skills = Object.fromEntries(
    Array.from({ length: 30 }, (_, n) => [`skills/old/s${n}/SKILL.md`, skillFile(`s${n}`, "Does one thing.")]),
  );
  const t = await startAgent({ files: skills });
  await t.say("Hello.");
  rmSync(join(t.workspace, "skills/old/s0"), { recursive: true });
  await t.say("Hello.");
  expect(t.news()).toContain("Do not use the skill s0");
  renameSync(join(t.workspace, "skills/old"), join(t.workspace, "skills/new"));
  await t.say("Hello.");
  expect(t.news()).toMatch(/text\.\nThe skills that were in \S+\/old\/ are now in \S+\/new\/\.\n<\/context_update>/);
});

test.each([
  ["smollm2-360m-instruct", ["rebase", "rebase", "rebase"]],
  ["qwen3:1.7b", ["append", "rebase", "rebase"]],
  ["smollm3-3b", ["append", "rebase", "rebase"]],
  ["qwen3-30b-a3b", ["append", "append", "append"]],
])("%s gets as a note only what a model of its size follows", async (id, expected) => {
  const t = await startAgent({ ref: `local/${id}`, files: { "AGENTS.md": "Open at six.\n" } });
  await t.say("Hello.");
  const kinds = [];
  for (const [name, text] of [
    ["AGENTS.md", "Open at six.\nShut at five.\n"],
    ["AGENTS.md", "Open at seven.\nShut at five.\n"],
    ["skills/glaze/SKILL.md", skillFile("glaze", "Glazes buns.")],
  ]) {
    t.write(name, text);
    kinds.push((await t.say("Hello.")).ledger.kind);
  }
  expect(kinds).toEqual(expected);
});
