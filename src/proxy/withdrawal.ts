// The proxy cannot know why a client took text away. A few lines may stay behind a note, and more must really go.

import { changedSpan } from "../ledger/line-diff.js";
import { credentialsIn } from "../text/credentials.js";
import { passagesOf } from "../text/passages.js";
import type { Json, Wire, WireMessage } from "../wire/wire.js";

const FEW_LINES = 3;
/** A paragraph that is written as one line counts for a line with each of this many characters. */
const LINE_CHARS = 160;
/** Withdrawn lines are one passage while no more than this many others lie between them. */
const MAX_GAP = 2;

const linesOf = (text: string): string[] =>
  text
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);

export interface Withdrawal {
  /** The lines that may not be sent again, trimmed. */
  lines: Set<string>;
  /** The credentials among them. */
  credentials: string[];
  /** Some are there for the size of their passage. */
  isLarge: boolean;
}

export type WithdrawnFrom = (texts: readonly string[]) => Withdrawal;

/** The places of some lines, in runs that have few others between them. A repeated line, as in a list of records, parts none. */
function passagesAmong(lines: string[], isAmong: (line: string) => boolean): number[][] {
  const passages: number[][] = [];
  const counts = new Map<string, number>();
  for (const line of lines) counts.set(line, (counts.get(line) ?? 0) + 1);
  let gap = Number.POSITIVE_INFINITY;
  for (const [index, line] of lines.entries()) {
    if (!isAmong(line)) gap += Number(counts.get(line) === 1);
    else {
      if (gap > MAX_GAP) passages.push([]);
      passages.at(-1)?.push(index);
      gap = 0;
    }
  }
  return passages;
}

/**
 * Gives a function that says what must leave of some earlier texts, now that the client's is `current`. Only a line of
 * one of the `own` texts may stay at all.
 */
export function withdrawals(current: string, own: readonly string[]): WithdrawnFrom {
  let now: string[] | undefined;
  let sentences: Set<string> | undefined;
  let present: Set<string> | undefined;
  let ownLines: Set<string> | undefined;
  function isGone(line: string): boolean {
    present ??= new Set(now);
    return !present.has(line);
  }
  function isOwn(line: string): boolean {
    ownLines ??= new Set(own.flatMap(linesOf));
    return ownLines.has(line);
  }
  function lostChars(line: string): number {
    sentences ??= new Set(passagesOf(current));
    return passagesOf(line).reduce((sum, one) => sum + (sentences?.has(one) ? 0 : one.length), 0);
  }
  const size = (line: string): number => (line.length <= LINE_CHARS ? 1 : Math.max(1, lostChars(line) / LINE_CHARS));

  return (texts) => {
    const found: Withdrawal = { lines: new Set(), credentials: [], isLarge: false };
    for (const text of new Set(texts)) {
      now ??= linesOf(current);
      const all = linesOf(text);
      const { line: start, removed } = changedSpan(all, now);
      // The line before a passage may be the label of a password.
      const lines = [all[start - 1] ?? "", ...removed];
      for (const places of passagesAmong(lines, (line) => Boolean(line) && isGone(line))) {
        const gone = places.map((index) => lines[index] as string);
        const around = lines.slice(Math.max(0, (places[0] ?? 0) - 1), (places.at(-1) ?? 0) + 1).join("\n");
        const credentials = credentialsIn(around).filter((value) => !current.includes(value));
        const isLarge = gone.length > FEW_LINES || gone.reduce((sum, line) => sum + size(line), 0) > FEW_LINES;
        found.credentials.push(...credentials);
        found.isLarge ||= isLarge;
        for (const line of gone)
          if (isLarge || credentials.length || !(own.includes(text) || isOwn(line))) found.lines.add(line);
      }
    }
    return found;
  };
}

export const holdsAny = (text: unknown, { lines }: Withdrawal): boolean =>
  lines.size > 0 && typeof text === "string" && linesOf(text).some((line) => lines.has(line));

/** The old text up to just before its first withdrawn line, and the new text from there on. */
function spliced(before: string, after: string, { lines }: Withdrawal): string {
  const [old, now] = [before.split("\n"), after.split("\n")];
  const places = new Map<string, number>();
  for (const [index, line] of now.entries()) places.set(line, places.has(line) ? -1 : index);
  const first = old.findIndex((line) => lines.has(line.trim()));
  const joint = old.slice(0, first).findLastIndex((line) => (places.get(line) ?? -1) >= 0);
  return joint < 0 ? after : [...old.slice(0, joint), ...now.slice(places.get(old[joint] as string))].join("\n");
}

function withParts(message: WireMessage, parts: Json[]): WireMessage {
  if ("parts" in message) return { ...message, parts } as WireMessage;
  return { ...message, content: typeof message.content === "string" ? parts[0]?.text : parts };
}

/** New system messages that keep as much of the old ones' start as may stay, since that much is still cached. */
export function refrozen(
  wire: Wire,
  frozen: WireMessage[],
  current: WireMessage[],
  withdrawal: Withdrawal,
): WireMessage[] {
  const isHit = ({ text }: Json): boolean => holdsAny(text, withdrawal);
  const at = frozen.findIndex((message) => wire.partsOf(message).some(isHit));
  const [message, old] = [current[at], wire.partsOf(frozen[at] ?? {})];
  const now = wire.partsOf(message ?? {});
  if (!message || now.length !== old.length) return [...frozen.slice(0, at), ...current.slice(at)];
  const first = old.findIndex(isHit);
  const parts = now.map((part, index) => {
    if (index !== first || typeof part.text !== "string") return index < first ? (old[index] as Json) : part;
    return { ...part, text: spliced(String(old[index]?.text), part.text, withdrawal) };
  });
  return [...frozen.slice(0, at), withParts(message, parts), ...current.slice(at + 1)];
}
