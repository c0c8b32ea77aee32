import { openAgent } from "../../src/index.js";
import { folder } from "./files.js";

/** An agent in a new workspace with these files. `defaults` is short for `config.agents.defaults`. */
export function agentWith(files = {}, { defaults, config = defaults && {}, ...options } = {}) {
  const whole = defaults ? { ...config, agents: { ...config.agents, defaults } } : config;
  return openAgent({ workspace: typeof files === "string" ? files : folder(files), config: whole, ...options });
}

export const renderWith = async (files, options, facts) => (await agentWith(files, options)).render(facts);

export const blockText = ({ blocks }, id) => blocks.find((block) => block.id === id)?.text;

/** What the model gets of a workspace file, without the tags around it. */
export const fileText = (rendered, name) => blockText(rendered, `file:${name}`)?.split("\n").slice(1, -1).join("\n");

export const sectionIds = ({ blocks }) => [...new Set(blocks.map(({ section }) => section))];

export const noticeOf = ({ notices }, code) => notices.find((notice) => notice.code === code);

export const faultsOf = ({ notices }) => notices.filter(({ level }) => level !== "info");

/** The ways in which Windows programs save a text. */
export const SAVED_AS = {
  "a byte-order mark": (text) => `\ufeff${text}`,
  CRLF: (text) => text.replaceAll("\n", "\r\n"),
  "UTF-16": (text) => Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`, "utf16le"),
  "big-endian UTF-16": (text) => Buffer.from(`\ufeff${text}`, "utf16le").swap16(),
};

/** A Markdown text of about `size` characters under `count` numbered headings. */
export function chapters(count, size, sentence = "Wipe the bench before you leave the workshop.") {
  const body = `${sentence}\n`.repeat(Math.ceil(size / count / (sentence.length + 1)));
  return Array.from({ length: count }, (_, index) => `## Rule ${index + 1}\n\n${body}`).join("\n");
}
