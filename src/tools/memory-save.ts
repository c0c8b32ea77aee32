import { spellingsIn } from "../disk/read.js";
import { oneLine } from "../text/quote.js";
import { defineTool, param, userPath, withAliases } from "./tool.js";

const MAX_CHARS = 2000;

const plain = (line: string): string => oneLine(line).replace(/^[-*] /, "");

/** MEMORY.md with a line added, replaced or deleted. */
function changed(memory: string, text: string, replaces: string): string {
  const lines = memory.trim() ? memory.trimEnd().split(/\r?\n/) : [];
  const added = text && !lines.some((line) => plain(line) === text) ? [`- ${text}`] : [];
  if (!replaces) return [...lines, ...added, ""].join("\n");
  const at = lines.findIndex((line) => plain(line) === replaces);
  if (at < 0)
    throw new Error("No line that you saved reads like that. Copy the whole line. Other lines cannot be changed.");
  return [...(text === replaces ? lines : lines.toSpliced(at, 1, ...added)), ""].join("\n");
}

export const memorySave = defineTool({
  name: "memory_save",
  description:
    "Save one fact to MEMORY.md. To correct a saved line, give that line as replaces. To delete it, leave text empty.",
  parameters: param.object({ text: param.string(), replaces: param.string() }),
  offered: ({ product }) => product,
  ownText: true,
  adapt: (input) => withAliases(input, { text: ["content", "fact", "note"] }),
  async run(input, context) {
    const [text, replaces] = [plain(input.text ?? ""), plain(input.replaces ?? "")];
    if (!text && !replaces) throw new Error("Give the fact as text.");
    if (text.length > MAX_CHARS) throw new Error(`Keep a fact within ${MAX_CHARS} characters.`);
    if (context.user) {
      await context.user.changeMemory((memory) => changed(memory, text, replaces));
      context.quote(userPath("MEMORY.md"), text);
    } else {
      const [{ changeFile }, { withText }] = await Promise.all([
        import("./files/save.js"),
        import("./files/replace.js"),
      ]);
      const [path = "MEMORY.md"] = spellingsIn(context.setup.workspace, "MEMORY.md");
      await changeFile(path, text, context, (before) =>
        withText(before ?? Buffer.alloc(0), "MEMORY.md", (memory) => changed(memory, text, replaces)),
      );
    }
    return text ? "Saved." : "Deleted.";
  },
});
