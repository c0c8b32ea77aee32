import { namesIn } from "../disk/read.js";
import { statOf } from "../disk/stamps.js";
import { param, type Tool } from "./tool.js";

export const read: Tool<{ path: string; offset?: number; limit?: number }> = {
  name: "read",
  description: "Read a text file, or list a folder. offset is the first line and limit is the number of lines.",
  parameters: param.object({ path: param.string(), offset: param.number(), limit: param.number() }, "path"),
  async run({ path, offset = 1, limit }, context) {
    const { permittedPath } = await import("./files/access.js");
    const { readPage } = await import("./files/page.js");
    const real = permittedPath(path, "read", context);
    if (statOf(real)?.isDirectory()) return namesIn(real).join("\n");
    const lines = limit && limit > 0 ? limit : Number.POSITIVE_INFINITY;
    const text = await readPage(real, path, {
      from: Math.max(1, Math.floor(offset)),
      lines,
      chars: context.limit,
      parameter: "offset",
    });
    if (context.reader !== "owner" && context.privacy.leaks(text))
      throw new Error(`${path} repeats a private file, and is not available in this chat.`);
    return text;
  },
};
