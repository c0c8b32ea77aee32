import { join } from "node:path";
import { namesIn } from "../disk/read.js";
import { statOf } from "../disk/stamps.js";
import { defineTool, PATH_ALIASES, param, withAliases } from "./tool.js";

export const read = defineTool({
  name: "read",
  description: "Read a text file, or list a folder. offset is the first line and limit is the number of lines.",
  parameters: param.object(
    { path: param.string(), offset: param.number(), limit: param.number(), column: param.number() },
    "path",
  ),
  adapt: (input) => withAliases(input, PATH_ALIASES),
  async run({ path, offset, limit, column }, context) {
    const { absolutePath, isListed, permittedPath } = await import("./files/access.js");
    const { pageOf, readPage } = await import("./files/page.js");
    const real = permittedPath(path, "read", context);
    const page = { from: offset, column, lines: limit, chars: context.limit, parameter: "offset" };
    if (!statOf(real)?.isDirectory()) {
      const attachment = await (await import("./files/attachment.js")).readAttachment(real, path);
      if (attachment) return attachment;
      const text = await readPage(real, path, page, context.signal);
      context.quote(real, text);
      return text;
    }
    const listing = namesIn(real)
      .filter((name) => isListed(join(absolutePath(path, context), name), context))
      .map((name) => (statOf(join(real, name))?.isDirectory() ? `${name}/` : name));
    return pageOf([listing.join("\n") || "(empty folder)"], page);
  },
});
