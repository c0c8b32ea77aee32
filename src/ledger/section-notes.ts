import { clip } from "../text/clip.js";
import { literal } from "../text/quote.js";
import { diffLines } from "./line-diff.js";
import { linesOf, type MarkdownSection, type Statement, sectionsOf, statementsOf } from "./statements.js";

/** A section of this size is restated whole when something in it gives way. */
export const SMALL_CHARS = 500;
/** A longer run of removed statements is given by its two ends, since the model has seen the rest. */
const MAX_REMOVED_SHOWN = 3;
const ANCHOR_CHARS = 80;

/** As a block quote, so that no line of a file can pass for one of the note's own. */
const quoted = (lines: readonly string[]): string => lines.map((line) => `> ${line}`).join("\n");
const keysOf = (statements: readonly Statement[]): string[] => statements.map(({ key }) => key);
const bodyOf = ({ body }: MarkdownSection): string[] => body.split("\n").filter((line) => line.trim());
const capital = (text: string): string => text.replace(/^the /, "The ");

function nameOf({ titles }: MarkdownSection, key: string, owner?: string): string {
  if (!titles.length) return owner ? `the start of ${owner}` : "the text before the first heading";
  const count = Number.parseInt(key, 10);
  const parent = titles.length > 2 ? ` under ${literal(titles.at(-2) ?? "")}` : "";
  return `the section ${literal(titles.at(-1) ?? "")}${parent}${count > 1 ? ` (number ${count} of that name)` : ""}${owner ? ` in ${owner}` : ""}`;
}

function removal(name: string, removed: Statement[], all: Statement[]): string[] {
  if (!removed.length) return [];
  const ends = [removed[0], removed.at(-1)] as Statement[];
  const isFindable = ({ key }: Statement): boolean =>
    /\p{L}/u.test(key) && all.filter((one) => one.key.includes(key)).length === 1;
  if (removed.length <= MAX_REMOVED_SHOWN || !ends.every(isFindable))
    return [`In ${name}, this no longer applies:\n${quoted(linesOf(removed))}`];
  return [
    `In ${name}, these two no longer apply, and nor does anything between them:\n${quoted(ends.flatMap((one) => linesOf([one])))}`,
  ];
}

const restated = (name: string, section: MarkdownSection): string =>
  bodyOf(section).length ? `${capital(name)} now reads:\n${quoted(bodyOf(section))}` : `${capital(name)} is now empty.`;

/** What has changed in one section. `stays` says whether a statement is still somewhere in the text. */
function changesIn(
  name: string,
  before: MarkdownSection,
  after: MarkdownSection,
  stays: (key: string) => boolean,
): string[] {
  const [old, now] = [statementsOf(before.body), statementsOf(after.body)];
  const hunks = diffLines(keysOf(old), keysOf(now));
  if (!hunks) return [restated(name, after)];
  let shift = 0;
  const edits = hunks.map(({ line, removed, added }) => {
    const edit = {
      line,
      removed: old.slice(line - shift, line - shift + removed.length),
      added: now.slice(line, line + added.length),
    };
    shift += added.length - removed.length;
    return edit;
  });
  if (after.body.length <= SMALL_CHARS && edits.some(({ removed }) => removed.length)) {
    // What was replaced is not repeated, since a small model would take it up again.
    const gone = edits.flatMap(({ removed, added }) =>
      added.length
        ? []
        : removal(
            name,
            removed.filter(({ key }) => !stays(key)),
            old,
          ),
    );
    return [...gone, restated(name, after)];
  }
  const additions = edits.flatMap(({ line, added }) => {
    const previous = line + added.length < now.length && now[line - 1];
    const place = previous ? `, after ${literal(clip(previous.key.trim(), ANCHOR_CHARS))}` : "";
    return added.length ? `${capital(name)} now says this too${place}:\n${quoted(linesOf(added))}` : [];
  });
  return [...edits.flatMap(({ removed }) => removal(name, removed, old)), ...additions];
}

/** What has changed between two versions of a text, in plain words. It is empty where only the layout has. */
export function describeSections(before: string, after: string, owner?: string): string[] {
  const [old, now] = [sectionsOf(before), sectionsOf(after)];
  let keys: Set<string> | undefined;
  function stays(key: string): boolean {
    keys ??= new Set(keysOf(statementsOf(after)));
    return keys.has(key);
  }
  const name = (section: MarkdownSection, key: string): string =>
    now.size + old.size === 2 ? (owner ?? "the system text") : nameOf(section, key, owner);
  const gone = new Map([...old].filter(([key]) => !now.has(key)));
  const changes = [...now].flatMap(([key, section]) => {
    const was = old.get(key);
    if (was) return was.body === section.body ? [] : changesIn(name(section, key), was, section, stays);
    const twin = section.body.length > SMALL_CHARS && [...gone].find(([, one]) => one.body === section.body);
    if (!twin)
      return [`${capital(name(section, key))} is new${bodyOf(section).length ? `:\n${quoted(bodyOf(section))}` : "."}`];
    gone.delete(twin[0]);
    return [`${capital(name(twin[1], twin[0]))} is now ${name(section, key)}.`];
  });
  return [
    ...[...gone].map(([key, section]) => `${capital(name(section, key))} has been removed, and no longer applies.`),
    ...changes,
  ];
}
