import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { FILES, numbered, setClock, startAgent } from "../support/agent.js";
import { skillFile } from "../support/files.js";
import { MODELS } from "../support/model.js";
import { inForce, partsOf } from "../support/reader.js";
import { addedBy } from "../support/wire.js";

const START = {
  ...FILES,
  // This one is over its budget, so each edit moves the cut.
  "SOUL.md": `# Soul\n${numbered(40, "Trait")}## Habits\n${numbered(40, "Habit")}`,
  "skills/bake/SKILL.md": skillFile("bake", "Bakes bread."),
};
const file = fc.constantFrom("AGENTS.md", "SOUL.md", "USER.md", "MEMORY.md", "HEARTBEAT.md");
const skill = fc.constantFrom("bake", "order");
const line = fc.constantFrom(
  "- Rye is late.",
  "",
  "## Runtime",
  "+1 for plums",
  "AGENTS.md now reads:",
  "This is new:",
  "</workspace_file>",
  "</context_update>",
  "小麦粉を注文する 🍞",
);
const change = fc.oneof(
  {
    weight: 4,
    arbitrary: fc.record({ edit: file, at: fc.nat(90), remove: fc.nat(6), add: fc.array(line, { maxLength: 3 }) }),
  },
  fc.record({ revert: file }),
  fc.record({
    remove: fc.oneof(
      file,
      skill.map((name) => `skills/${name}`),
    ),
  }),
  fc.record({ skill, description: fc.constantFrom("Bakes rye.", "Orders flour.") }),
  fc.record({ minutes: fc.constantFrom(1, 3, 20, 1500) }),
  fc.constant({ restart: true }),
);
const turn = fc.record({
  changes: fc.array(change, { maxLength: 3 }),
  kind: fc.constantFrom(
    "chat",
    "chat",
    "chat",
    "chat",
    "tools",
    "tools",
    "heartbeat",
    "heartbeat",
    "retry",
    "failure",
    "compact",
  ),
  facts: fc.record(
    {
      channel: fc.constantFrom("telegram", "webchat", "irc"),
      delivery: fc.constantFrom("automatic", "message-tool"),
      extraContext: fc.constantFrom("The shop is shut.", "The shop is open.\nIt is busy."),
      messageId: fc.constant("m1"),
    },
    { requiredKeys: [] },
  ),
});

const READS = ["AGENTS.md", "nothing.md"].map((path) => ({ name: "read", input: { path } }));
const SCRIPTS = {
  tools: [
    { reasoning: "Let me look.", calls: READS },
    { text: "Once more.", call: READS[0] },
  ],
  retry: [{ status: 429 }, { status: 503 }],
  failure: [{ status: 401 }],
};

async function play(ref, day) {
  vi.setSystemTime(new Date("2027-03-01T09:00:00Z"));
  const t = await startAgent({ ref, files: START, defaults: { bootstrapMaxChars: 2500 }, deliver: () => {} });
  const texts = { ...START };
  const write = (name, text) => {
    texts[name] = text;
    t.write(name, text);
  };
  const reasons = [];
  let [before, lastFacts] = [undefined, {}];

  for (const { changes, kind, facts } of day) {
    for (const one of changes) {
      if (one.edit)
        write(
          one.edit,
          texts[one.edit]
            .split("\n")
            .toSpliced(one.at, one.remove, ...one.add)
            .join("\n"),
        );
      else if (one.revert) write(one.revert, START[one.revert]);
      else if (one.remove) rmSync(join(t.workspace, one.remove), { recursive: true, force: true });
      else if (one.skill) write(`skills/${one.skill}/SKILL.md`, skillFile(one.skill, one.description));
      else if (one.minutes) vi.setSystemTime(Date.now() + one.minutes * 60_000);
      else await t.restart();
    }
    const rebases = () => (before ? readFileSync(t.log(), "utf8").match(/"rebase":\{"reason":"\w+/g) : []);
    const [sent, recorded] = [t.model.requests.length, rebases().length];
    t.model.script.push(...(SCRIPTS[kind] ?? []));
    if (kind === "failure") {
      await expect(t.say("Hello.", facts)).rejects.toThrow("401");
      continue;
    }
    const compacts = kind === "compact" && before && t.last() === before && !before.raw.includes("Summarise");
    if (kind !== "heartbeat" && !compacts) lastFacts = facts;
    const request = kind === "heartbeat" ? { trigger: "heartbeat" } : lastFacts;
    await t.say(compacts ? "/compact" : "Hello.", request);

    const requests = t.model.requests.slice(sent);
    const rebased = !before || rebases().length > recorded;
    expect(rebased || addedBy(before, requests[0])).toBeTruthy();
    for (const [index, one] of requests.slice(1).entries()) expect(addedBy(requests[index], one)).toBeDefined();
    if (kind === "retry") expect(new Set(requests.map(({ raw }) => raw)).size).toBe(1);
    if (!compacts)
      expect(inForce(t.last())).toEqual(partsOf((await t.agent.render({ ...lastFacts, ...request })).text));
    before = t.last();
    reasons.push(rebased ? rebases().at(-1).split('"').at(-1) : "none");
  }
  return reasons;
}

test.each(Object.entries(MODELS))(
  "on %s, random days extend each request and leave nothing stale",
  async (name, ref) => {
    setClock(0);
    const reasons = [];
    await fc.assert(
      fc.asyncProperty(fc.array(turn, { minLength: 12, maxLength: 16 }), async (day) => {
        reasons.push(...(await play(ref, day)));
      }),
      { seed: name.length * 100 + ref.length, numRuns: 4, endOnFailure: true },
    );
    // A ledger that always rebased would pass the checks above.
    expect(reasons.filter((reason) => reason === "none").length).toBeGreaterThan(reasons.length / 2);
    expect(["none", "start", "expired", "outweighed", "compaction", "deleted", "aged"]).toEqual(
      expect.arrayContaining([...new Set(reasons)]),
    );
  },
);
