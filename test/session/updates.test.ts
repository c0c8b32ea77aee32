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
])("an edit within a long paragraph of %s costs those words", async (_, text, old, now) => {
  const note = await noteFor(text, text.replace(old, now));
  expect(note).toContain(now);
  expect(note.length).toBeLessThan(300);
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
  expect(moved).toContain("-## Topic 0");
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
