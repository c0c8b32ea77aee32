// Reads a request as a careful model would: the system text, changed by each note in turn. It uses nothing from src/.
import { wireBlocks } from "./wire.js";

/** A section with no heading goes by its first words. */
const keyOf = (name) => (name.startsWith("the text") ? name.slice(0, 40) : name);

/** Splits text into files, skills and sections, by the names that notes use for them. */
function textsIn(text) {
  const parts = new Map();
  const pattern =
    /^<workspace_file path="[^"]*?([^"/]+)">\n[\s\S]*?\n<\/workspace_file>|^\[\S*?([^/\s]+) is missing\.\]|^<skill><name>(.*?)<.*/gm;
  const rest = text.replace(pattern, (whole, file, missing, skill) => {
    parts.set(skill ? `the skill ${skill}` : (file ?? missing), whole);
    return "";
  });
  for (const section of rest.replace(/^<\/?available_skills>$/gm, "").split(/\n{2,}/)) {
    const title = /^## (.*)/.exec(section.trim())?.[1];
    if (section.trim())
      parts.set(keyOf(title ? `the section "${title}"` : `the text "${section.trim()}`), section.trim());
  }
  return parts;
}

/** Layout, punctuation and the numbers of a list carry no meaning here. */
const wordsIn = (text) => text.replace(/^\s*\d+[.)]\s/gm, "").match(/[A-Za-z\d]+|[\p{L}\p{N}]/gu) ?? [];

/** A part's sections, each with the name that a note gives it and its words. */
function sectionsIn(text) {
  const sections = [{ name: "", words: [] }];
  const [above, seen] = [[], []];
  let inCode = false;
  for (const line of text.replace(/^<workspace_file .*\n|\n<\/workspace_file>$/g, "").split("\n")) {
    const [, hashes, title] = (!inCode && /^ {0,3}(#{1,6})[ \t]+(.*)/.exec(line)) || [];
    if (/^\s*```/.test(line)) inCode = !inCode;
    if (!hashes) sections.at(-1).words.push(...wordsIn(line));
    else {
      above.length = hashes.length;
      above[hashes.length - 1] = title.trim();
      const titles = above.filter((one) => one !== undefined);
      seen.push(titles.join("\n"));
      const count = seen.filter((path) => path === seen.at(-1)).length;
      const parent = titles.length > 2 ? ` under ${JSON.stringify(titles.at(-2))}` : "";
      sections.push({
        name: JSON.stringify(titles.at(-1)) + parent + (count > 1 ? ` (number ${count} of that name)` : ""),
        words: [],
      });
    }
  }
  return sections;
}

const read = (text) => new Map([...textsIn(text)].map(([name, part]) => [name, sectionsIn(part)]));

/** A note need not say where in its section a sentence stands, so the words are compared in no order. */
const summed = (parts) =>
  new Map(
    [...parts].map(([name, sections]) => [
      name,
      sections.map((one) => `${one.name}: ${one.words.toSorted().join(" ")}`).sort(),
    ]),
  );

export const partsOf = (text) => summed(read(text));

function find(words, wanted, from = 0) {
  const at = words.findIndex(
    (_, start) => start >= from && wanted.every((word, index) => words[start + index] === word),
  );
  if (at < 0 && wanted.length) throw new Error(`No such words: ${wanted.join(" ")}`);
  return Math.max(at, 0);
}

/** The part and the section that a note names. */
function locate(parts, name) {
  const [, section = "", owner] =
    /^[Tt]he section (".*?[")])(?: in ([^"]+|the (?:section|text) ".*"))?$/.exec(name) ?? [];
  const whole = name.replace(/^[Tt]he start of /, "").replace(/^The /, "the ");
  const key = keyOf(section ? (owner ?? `the section ${section}`) : whole);
  if (!parts.has(key)) throw new Error(`Never told of ${name}`);
  const sections = parts.get(key);
  return { sections, section, found: sections.find((one) => one.name === section) };
}

const RULES = [
  [
    /^In (.*), this no longer applies:$/,
    ({ found: { words } }, lines) => {
      for (const gone of lines.map(wordsIn)) words.splice(find(words, gone), gone.length);
    },
  ],
  [
    /^In (.*), these two no longer apply/,
    ({ found: { words } }, lines) => {
      const [first, last] = lines.map(wordsIn);
      const start = find(words, first);
      words.splice(start, find(words, last, start + first.length) + last.length - start);
    },
  ],
  [
    /^(.*?) now says this too(?:, after (".*"))?:$/,
    ({ found: { words } }, lines, anchor) => {
      const after = anchor && !anchor.endsWith('…"') && wordsIn(JSON.parse(anchor));
      words.splice(after ? find(words, after) + after.length : words.length, 0, ...lines.flatMap(wordsIn));
    },
  ],
  [
    /^(.*) (?:now reads:|is now empty\.)$/,
    ({ found }, lines) => Object.assign(found, { words: lines.flatMap(wordsIn) }),
  ],
  [
    /^(The section .*) is new[:.]$/,
    ({ sections, section }, lines) => sections.push({ name: section, words: lines.flatMap(wordsIn) }),
  ],
  [/^(The section .*) has been removed, and/, ({ sections, found }) => sections.splice(sections.indexOf(found), 1)],
  [
    /^(The section .*) is now the section (".*?[")])(?: in [^"]+)?\.$/,
    ({ found }, _, name) => Object.assign(found, { name }),
  ],
];
const WHOLE =
  /^This replaces (.*):$|^This no longer applies: (.*)\.$|^Do not use (.*) any more\.|^This is new:$|^Only the layout/;

function applyNote(parts, note) {
  const entries = [];
  let inFile = false;
  for (const line of note.split("\n").slice(1)) {
    const opens =
      !inFile && !line.startsWith(">") && [WHOLE, ...RULES.map(([pattern]) => pattern)].some((one) => one.test(line));
    if (opens) entries.push([line]);
    else entries.at(-1).push(line);
    if (/^<\/?workspace_file/.test(line)) inFile = line[1] !== "/";
  }
  for (const [first, ...body] of entries) {
    const whole = WHOLE.exec(first);
    if (whole) {
      const old = whole.slice(1).find(Boolean);
      if (old && !parts.delete(keyOf(old))) throw new Error(`Never told of ${old}`);
      for (const [name, sections] of read(body.join("\n"))) parts.set(name, sections);
    } else {
      const [pattern, apply] = RULES.find(([one]) => one.test(first));
      const [, name, more] = pattern.exec(first);
      apply(
        locate(parts, name),
        body.map((line) => line.slice(2)),
        more,
      );
    }
  }
}

/** The prompt that is in force at the end of a request. */
export function inForce({ body }) {
  const blocks = wireBlocks(body).filter(({ role }) => role !== "tools");
  const start = blocks.findIndex(({ role }) => role === "user");
  const parts = read(
    blocks
      .slice(0, start)
      .map(({ text }) => text)
      .join("\n\n"),
  );
  for (const { role, text } of blocks.slice(start)) {
    const note = /^<context_update>\n([\s\S]*?)\n<\/context_update>/.exec(text)?.[1];
    if (note && role !== "assistant" && role !== "model") applyNote(parts, note);
  }
  return summed(parts);
}
