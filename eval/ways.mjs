// The ways in which a change can reach a model. Each gives the request for a case.
import { readFileSync } from "node:fs";
import { buildAgentSystemPrompt } from "../dist/index.js";
import { advance, applyEntry, EMPTY_LEDGER } from "../dist/ledger.js";
import { filled, versionsOf } from "./cases.mjs";

const RELEASE = JSON.parse(readFileSync(new URL("release-0.1.0.json", import.meta.url), "utf8"));
/** What Proem's own prompt says of notes. */
const SENTENCE = /Notes tagged.*/.exec(buildAgentSystemPrompt({ workspace: "/work" }).text)[0];
const SMALL_TALK = [
  ["Hello.", "Hello!"],
  ["Thanks.", "You are welcome."],
  ["One moment.", "Of course."],
  ["I am back.", "Welcome back."],
];

const say = (role, text) => ({ kind: "message", message: { role, content: [{ type: "text", text }] } });
const opening = (sentence) => ({
  id: "opening",
  kind: "section",
  section: "opening",
  placement: "stable",
  text: `You are a helpful assistant. ${sentence}`.trim(),
});

/** A conversation with one turn before the first edit, one for each edit, and the question with the last or later. */
function conversation({ template, steps, question }, { sentence = SENTENCE, only, reword = (text) => text, noteRole }) {
  const versions = [versionsOf(template, steps[0])[0], ...steps.map((values) => versionsOf(template, values)[1])];
  const turns = versions.length + (template.turnsSince ?? 0);
  let ledger = EMPTY_LEDGER;
  for (let turn = 0; ; turn++) {
    const [said, reply] = SMALL_TALK[turn % SMALL_TALK.length];
    const isLast = turn === turns - 1;
    const head = { blocks: [opening(sentence), ...versions.at(only ?? Math.min(turn, steps.length))], tools: [] };
    // A free cache makes sure that the notes are never folded in for their price.
    const input = {
      head,
      now: 0,
      noteRole,
      cache: { read: 0, write: 1 },
      add: [say("user", isLast ? question : said)],
    };
    const { entry } = advance(ledger, input);
    entry.items = entry.items.map((item) =>
      item.kind === "update" ? { ...item, text: reword(item.text, steps[turn - 1]) } : item,
    );
    ledger = applyEntry(ledger, { ...entry, reply: isLast ? [] : [say("assistant", reply)] });
    if (isLast) return ledger;
  }
}

export const CEILING = (one) => conversation(one, { only: -1 });
export const FLOOR = (one) => conversation(one, { only: 0 });

/** The first two run by default. The others are wordings and placements that were tried. */
export const WAYS = {
  "0.1.0": (one, { noteRole, set }) =>
    conversation(one, {
      noteRole,
      sentence: RELEASE.sentence,
      reword: (_, values) => filled(RELEASE.notes[set][one.template.kind], values),
    }),
  current: (one, { noteRole }) => conversation(one, { noteRole }),
  "system-message": (one) => conversation(one, { noteRole: "system" }),
  "no-sentence": (one, { noteRole }) => conversation(one, { noteRole, sentence: "" }),
};
