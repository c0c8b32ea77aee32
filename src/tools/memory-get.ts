import { relative, resolve } from "node:path";
import { assertMarkdownTarget } from "../disk/read.js";
import { param, type Tool } from "./tool.js";

export const memoryGet: Tool<{ path: string; from?: number; lines?: number }> = {
  name: "memory_get",
  description: "Get lines of MEMORY.md or of a note in memory/.",
  parameters: param.object({ path: param.string(), from: param.number(), lines: param.number() }, "path"),
  async run({ path, from = 1, lines }, { setup, privacy, limit }) {
    const file = resolve(setup.workspace, path.replace(/#L\d+(-L\d+)?$/, ""));
    if (!/^memory(\.md|[\\/].+\.md)$/i.test(relative(setup.workspace, file))) {
      throw new Error(`${path} is not MEMORY.md or a Markdown file in memory/.`);
    }
    if (privacy.hides(file)) throw new Error(`${path} is private, and not available in this chat.`);
    assertMarkdownTarget(file);
    const { memoryGetMaxChars = 12_000, memoryGetDefaultLines = 120 } = setup.settings.contextLimits ?? {};
    const { readPage } = await import("./files/page.js");
    const page = {
      from: Math.max(1, Math.floor(from)),
      lines: lines || memoryGetDefaultLines,
      chars: Math.min(memoryGetMaxChars, limit),
    };
    return readPage(file, path, { ...page, parameter: "from" });
  },
};
