import { isDeepStrictEqual } from "node:util";
import fc from "fast-check";
import { expect, test } from "vitest";
import { advance, align, applyEntry, EMPTY_LEDGER, layoutOf, redact } from "../../src/ledger/index.js";

const [MINUTE, DAY] = [60_000, 86_400_000];
const CACHE_TTL_MS = 5 * MINUTE;
const [RULES, MEMORY] = ["AGENTS.md", "MEMORY.md"];

const file = fc.constantFrom(RULES, MEMORY);
const event = fc.oneof(
  { weight: 5, arbitrary: fc.record({ kind: fc.constant("turn"), tool: fc.boolean(), fails: fc.boolean() }) },
  {
    weight: 3,
    arbitrary: fc.record({ kind: fc.constantFrom("add", "correct", "remove", "rekey"), file, at: fc.nat() }),
  },
  { weight: 1, arbitrary: fc.record({ kind: fc.constant("wait"), ms: fc.constantFrom(MINUTE, 60 * MINUTE, DAY) }) },
  { weight: 1, arbitrary: fc.record({ kind: fc.constantFrom("rewind", "tools", "model", "audience"), at: fc.nat() }) },
);

/** A caller that keeps its own messages, and the files behind its prompt. Each line has a marker that no other has. */
class Day {
  ledger = EMPTY_LEDGER;
  log = [];
  now = DAY;
  serial = 0;
  files = { [RULES]: [], [MEMORY]: [] };
  messages = [];
  tools = [];
  model = "a";
  guest = false;
  /** The last request, as pieces for its head and for each message, and how many of those messages still stand. */
  sent = [];
  kept = 0;
  /** What must be out of the next request, and since when other text has been out of date in the requests. */
  deleted = [];
  superseded = new Map();
  /** The rebases that the events since the last request can account for. */
  causes = new Set(["start"]);

  constructor(noteRole, toolFreedom, reasons) {
    Object.assign(this, { noteRole, toolFreedom, reasons });
    for (const file of [RULES, RULES, MEMORY, MEMORY]) this.add({ file });
  }

  marker = () => `m${[...String(this.serial++)].map((digit) => "abcdefghij"[digit]).join("")}z`;
  shown = () => (this.guest ? [RULES] : [RULES, MEMORY]);
  textOf = (file) => this.files[file].map(({ text }) => text).join("\n");
  wasSent = (marker) => this.sent.join().includes(marker);

  add({ file }) {
    const marker = this.marker();
    this.files[file].push({ marker, text: `- Note ${this.marker()} is about ${marker} today.` });
  }

  #retire({ marker, secret }, file, corrected = false) {
    if (!this.wasSent(marker) || !this.shown().includes(file)) return;
    if (secret || this.guest || (file === MEMORY && !corrected)) {
      this.deleted.push(marker);
      this.causes.add("deleted");
    } else this.superseded.set(marker, undefined);
  }

  remove({ file, at }) {
    for (const line of this.files[file].splice(at % (this.files[file].length || 1), 1)) {
      this.#retire(line, file);
      // Its earlier wording may be all that the model has seen of it.
      this.causes.add("deleted");
    }
  }

  correct({ file, at }) {
    const line = this.files[file].filter(({ secret }) => !secret).at(at % 3);
    if (!line) return;
    this.#retire(line, file, true);
    if (this.guest) this.causes.add("deleted");
    const marker = this.marker();
    Object.assign(line, { text: line.text.replace(line.marker, marker), marker });
  }

  rekey({ file }) {
    const at = this.files[file].findIndex(({ secret }) => secret);
    if (at >= 0) this.remove({ file, at });
    const marker = `${this.marker()}42`;
    this.files[file].push({ marker, secret: true, text: `- The password is ${marker}` });
  }

  wait({ ms }) {
    this.now += ms;
  }

  rewind({ at }) {
    const starts = this.messages.flatMap(({ role }, index) => (role === "user" ? index : []));
    this.messages.length = starts[at % starts.length] ?? 0;
    this.kept = Math.min(this.kept, this.messages.length);
    // Several messages may come back, and hold deleted text.
    if (this.deleted.length) this.causes.add("history");
  }

  changeTools({ at }) {
    this.tools = ["read", "write"].slice(at % 3).map((name) => ({ name, description: "", parameters: {} }));
    this.causes.add("tools");
  }

  changeModel() {
    this.model = this.model === "a" ? "b" : "a";
    this.causes.add("model");
  }

  narrow() {
    // The events before this one are judged by the rules for a guest as well.
    this.guest = true;
    this.causes.add("withdrawn").add("deleted");
  }

  input(turnLength) {
    const hashes = this.messages.map(({ id }) => id);
    const { messages: known, keep } = align(this.ledger.items, hashes);
    const blockOf = (name) => ({
      id: `file:${name}`,
      kind: "file",
      section: "files",
      placement: "stable",
      source: name,
      text: this.textOf(name),
    });
    const sensitive = (path) => (this.guest ? "everything" : path === MEMORY ? "deletions" : "nothing");
    const textOf = (path) => (this.shown().includes(path) ? this.textOf(path) : "");
    return {
      head: {
        blocks: this.shown().map(blockOf),
        tools: this.tools,
        mutableTools: this.toolFreedom === "all",
        model: { provider: "p", id: this.model, api: "x" },
      },
      now: this.now,
      cache: { read: 0.1, write: 1.25, ttlMs: CACHE_TTL_MS },
      toolFreedom: this.toolFreedom,
      noteRole: this.noteRole,
      keep,
      add: hashes.slice(known).map((hash) => ({ kind: "external", hash })),
      turnLength,
      urgent: turnLength > 1 ? "deletions" : undefined,
      origins: {
        originOf: ({ source: path }) => ({
          path,
          text: textOf(path),
          sensitive: sensitive(path),
          content: (text) => text,
        }),
        textOf,
        isUnreadable: () => false,
        isWithdrawn: (id) => this.guest && id === `file:${MEMORY}`,
      },
    };
  }

  /** A layout as the pieces of a request, in the order in which a cache reads them. */
  write({ system, tools, slots, deleted }) {
    const history = slots.map(({ redacted, before, after }, index) => {
      const { text } = this.messages[index];
      return [...before, redacted ? redact(text, deleted) : text, ...after.map((note) => note.text)].join("\n");
    });
    return [this.model, JSON.stringify(tools), system.text, ...history];
  }

  request(turnLength, fails) {
    const input = this.input(turnLength);
    const { decision, entry, layout } = advance(this.ledger, input);
    // A request that fails is not stored, and its retry must be the same.
    if (fails) check(isDeepStrictEqual(advance(this.ledger, input).layout, layout), "a retry differs");
    const request = this.write(layout);
    const text = request.join("\n");

    if (decision.kind === "rebase") {
      const { reason } = decision;
      const cold = reason === "expired" && this.now - this.ledger.usedAt >= CACHE_TTL_MS;
      const old = reason === "aged" && this.now - this.ledger.supersededAt >= DAY;
      check(
        cold || old || reason === "outweighed" || this.causes.has(reason),
        `nothing called for the rebase "${reason}"`,
      );
      this.reasons.add(reason);
    } else
      check(
        this.sent.slice(0, 3 + this.kept).every((piece, index) => piece === request[index]),
        "it does not extend the last request",
      );

    for (const { text: line } of this.shown().flatMap((name) => this.files[name]))
      check(text.includes(line), `${line} is missing`);
    const added = layout.slots.flatMap(({ after }) => after.flatMap((note) => note.tools?.added ?? []));
    const usable = [...layout.tools, ...added]
      .map(({ name }) => name)
      .filter((name) => !layout.withheld.includes(name));
    check(`${usable.sort()}` === `${this.tools.map(({ name }) => name)}`, `the tools are ${usable}`);
    for (const marker of this.deleted) check(!text.includes(marker), `${marker} was deleted`);
    const prompt = [
      layout.system.text,
      ...layout.slots.flatMap(({ before, after }) => [...before, ...after.map((note) => note.text)]),
    ].join();
    for (const { marker } of this.guest ? this.files[MEMORY] : [])
      check(!prompt.includes(marker), `${marker} is private`);
    for (const [marker, since = this.now] of this.superseded) {
      check(this.now - since < DAY || !prompt.includes(marker), `${marker} has been out of date for a day`);
      this.superseded.set(marker, since);
    }

    this.log.push(JSON.stringify(entry));
    this.ledger = applyEntry(this.ledger, JSON.parse(this.log.at(-1)));
    check(isDeepStrictEqual(this.write(layoutOf(this.ledger)), request), "the stored entry gives another request");
    [this.sent, this.kept, this.causes] = [request, this.messages.length, new Set()];
  }

  say(role, text) {
    this.messages.push({ role, text, id: this.marker() });
  }

  turn({ tool, fails }) {
    this.say("user", "What do you know?");
    this.request(1, fails);
    if (tool) {
      this.say("assistant", "I will look.");
      this.say("tool", "Done.");
      this.request(3, fails);
    }
    // The reply repeats a line, so that a deletion has to reach into the history.
    const line = this.files[this.shown().at(-1)].at(-1);
    this.say("assistant", line ? `I know this. ${line.text}` : "Nothing.");
  }
}

/** `expect` is too slow to call some hundred thousand times. */
function check(holds, fault) {
  if (!holds) throw new Error(fault);
}

const METHODS = { tools: "changeTools", model: "changeModel", audience: "narrow" };

test("2,000 days keep the ledger's rules", () => {
  const reasons = new Set();
  const play = ([noteRole, toolFreedom], events) => {
    const day = new Day(noteRole, toolFreedom, reasons);
    for (const one of [...events, { kind: "turn" }]) day[METHODS[one.kind] ?? one.kind](one);
    const reopened = day.log.map((line) => JSON.parse(line)).reduce(applyEntry, EMPTY_LEDGER);
    check(isDeepStrictEqual(reopened, day.ledger), "the log adds up to another ledger");
  };
  const models = fc.constantFrom(["user", "none"], ["user", "removals"], ["system", "removals"], ["system", "all"]);
  const events = fc.array(event, { maxLength: 40, size: "max" });
  fc.assert(fc.property(models, events, play), { seed: 13, numRuns: 2000 });
  expect([...reasons].sort()).toEqual([
    "aged",
    "deleted",
    "expired",
    "model",
    "outweighed",
    "start",
    "tools",
    "withdrawn",
  ]);
});
