import { join, relative, resolve } from "node:path";
import { assertMarkdownTarget, spellingsIn } from "../disk/read.js";
import { defineTool, isUserPath, PATH_ALIASES, param, userPath, withAliases } from "./tool.js";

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
  ownText: true,
  async run({ path, from, lines, column }, { setup: { workspace, settings }, user, privacy, limit, signal, quote }) {
    const { memoryGetMaxChars = 12_000, memoryGetDefaultLines = 120 } = settings.contextLimits ?? {};
    const { pageOf, readPage } = await import("./files/page.js");
    const chars = Math.min(memoryGetMaxChars, limit);
    const page = { from, column, lines: lines || memoryGetDefaultLines, chars, parameter: "from" };
    if (user) {
      const own = isUserPath(path) ? path : userPath(path);
      const whole = (await user.readFiles())[own];
      if (!whole) throw new Error(`${path} does not exist.`);
      const text = await pageOf([whole], page);
      // The ledger must not take a note of Proem's own, such as how to go on, for a line that was deleted.
      quote(
        own,
        text
          .split("\n")
          .filter((line) => whole.includes(line))
          .join("\n"),
      );
      return text;
    }
    const [, top, rest = ""] =
      /^(memory\.md$|memory(?=[\\/].+\.md$))(.*)/i.exec(relative(workspace, resolve(workspace, path))) ?? [];
    if (!top) throw new Error(`${path} is not MEMORY.md or a Markdown file in memory/.`);
    const file = join(spellingsIn(workspace, top)[0] ?? join(workspace, top), rest);
    if (privacy.hides(file)) throw new Error(`${path} is private, and not available in this chat.`);
    assertMarkdownTarget(file);
    const text = await readPage(file, path, page, signal);
    quote(file, text);
    return text;
  },
});
