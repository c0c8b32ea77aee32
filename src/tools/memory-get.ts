import { join, relative, resolve } from "node:path";
import { assertMarkdownTarget, spellingsIn } from "../disk/read.js";
import { defineTool, PATH_ALIASES, param, withAliases } from "./tool.js";

const CITATION = /#L(\d+)(?:-L?(\d+))?$/;

export const memoryGet = defineTool({
  name: "memory_get",
  description: "Get lines of MEMORY.md or of a note in memory/.",
  parameters: param.object(
    { path: param.string(), from: param.number(), lines: param.number(), column: param.number() },
    "path",
  ),
  adapt(input) {
    const given = withAliases(input, { ...PATH_ALIASES, from: ["offset"], lines: ["limit"] });
    const [cited, start, end] = CITATION.exec(String(given.path)) ?? [];
    if (!cited) return given;
    const lines = given.lines ?? (end && Number(end) - Number(start) + 1);
    return { ...given, path: String(given.path).replace(CITATION, ""), from: given.from ?? start, lines };
  },
  async run({ path, from, lines, column }, { setup: { workspace, settings }, privacy, limit, signal, quote }) {
    const [, top, rest = ""] =
      /^(memory\.md$|memory(?=[\\/].+\.md$))(.*)/i.exec(relative(workspace, resolve(workspace, path))) ?? [];
    if (!top) throw new Error(`${path} is not MEMORY.md or a Markdown file in memory/.`);
    const file = join(spellingsIn(workspace, top)[0] ?? join(workspace, top), rest);
    if (privacy.hides(file)) throw new Error(`${path} is private, and not available in this chat.`);
    assertMarkdownTarget(file);
    const { memoryGetMaxChars = 12_000, memoryGetDefaultLines = 120 } = settings.contextLimits ?? {};
    const { readPage } = await import("./files/page.js");
    const page = { from, column, lines: lines || memoryGetDefaultLines, chars: Math.min(memoryGetMaxChars, limit) };
    const text = await readPage(file, path, { ...page, parameter: "from" }, signal);
    quote(file, text);
    return text;
  },
});
