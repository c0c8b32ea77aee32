// Reads a request as a careful model would: the system text, changed by each note in turn. It uses nothing from src/.
import { wireBlocks } from "./wire.js";

const OPENS =
  /^(?:In .* \(\+ added.*\):|The new order of .*:|This replaces .*:|Added:|No longer (?:listed|applies): .*\.)$/;

/** A section with no heading goes by its first words. */
const keyOf = (name) => (name.startsWith("the text") ? name.slice(0, 40) : name);

/** Splits text into files, skills and sections, by the names that notes use for them. */
export function partsOf(text) {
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

function patched(text, hunks) {
  const lines = text.split("\n");
  let [at, within, old] = [0, false, ""];
  for (const line of hunks) {
    const [, part, start, skipped] = /^@ (within )?line (\d+)|^\((\d+) more lines removed\)$/.exec(line) ?? [];
    if (start) [at, within] = [Number(start), Boolean(part)];
    else if (within && line.startsWith("-")) old = line.slice(2, -1);
    else if (within && !lines[at].includes(old)) throw new Error(`No such words: ${old}`);
    else if (within) lines[at] = lines[at].replace(old, () => line.slice(2, -1));
    else if (skipped) lines.splice(at, Number(skipped));
    else if (line.startsWith("+")) lines.splice(at++, 0, line.slice(1));
    else if (!lines.splice(at, 1)[0].startsWith(line.slice(1).replace(/…$/, "")))
      throw new Error(`No such line: ${line}`);
  }
  return lines.join("\n");
}

function reordered(text, pieces) {
  const lines = pieces.flatMap((piece) => {
    const [, from, to] = /^=lines (\d+)-(\d+)/.exec(piece) ?? [];
    if (from) return text.split("\n").slice(Number(from), Number(to) + 1);
    return piece.startsWith("+") ? piece.slice(1) : [];
  });
  return lines.join("\n");
}

function applyNote(parts, note) {
  const entries = [];
  let inFile = false;
  for (const line of note.split("\n").slice(1)) {
    if (!inFile && OPENS.test(line)) entries.push([line]);
    else entries.at(-1).push(line);
    if (/^<\/?workspace_file/.test(line)) inFile = line[1] !== "/";
  }
  for (const [first, ...body] of entries) {
    const [, gone, replaced, edited, moved] =
      /^No longer \w+: (.*)\.$|^This replaces (.*):$|^In (.*) \(|^The new order of (.*) \(/.exec(first) ?? [];
    const old = gone ?? replaced ?? edited ?? moved;
    const before = old && parts.get(keyOf(old));
    if (old && !parts.delete(keyOf(old))) throw new Error(`Never told of ${old}`);
    const after = edited ? patched(before, body) : moved ? reordered(before, body) : body.join("\n");
    for (const [name, text] of partsOf(after)) parts.set(name, text);
  }
}

/** The prompt that is in force at the end of a request. */
export function inForce({ body }) {
  const blocks = wireBlocks(body).filter(({ role }) => role !== "tools");
  const start = blocks.findIndex(({ role }) => role === "user");
  const parts = partsOf(
    blocks
      .slice(0, start)
      .map(({ text }) => text)
      .join("\n\n"),
  );
  for (const { role, text } of blocks.slice(start)) {
    const note = /^<context_update>\n([\s\S]*?)\n<\/context_update>/.exec(text)?.[1];
    if (note && role !== "assistant" && role !== "model") applyNote(parts, note);
  }
  return parts;
}
