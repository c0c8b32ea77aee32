import { readFileSync } from "node:fs";
import { readText } from "../disk/read.js";
import { param, type Tool } from "./tool.js";

const MAX_BYTES = 32 * 1024 * 1024;

export const edit: Tool<{ path: string; oldText: string; newText: string }> = {
  name: "edit",
  description: "Replace oldText, which must occur exactly once in the file, with newText.",
  parameters: param.object(
    { path: param.string(), oldText: param.string(), newText: param.string() },
    "path",
    "oldText",
    "newText",
  ),
  async run({ path, oldText, newText }, context) {
    const { permittedPath } = await import("./files/access.js");
    const { saveFile } = await import("./files/save.js");
    const { encodeLike } = await import("../disk/encode.js");
    const real = permittedPath(path, "write", context);
    const { text } = readText(real, MAX_BYTES);
    if (text.includes("\ufffd"))
      throw new Error(`${path} is not valid UTF-8, so a change would damage it. Ask the user to save it as UTF-8.`);
    const parts = text.split(oldText.replace(/\r\n/g, "\n"));
    if (!oldText || parts.length === 1) throw new Error(`oldText is not in ${path}. Copy it exactly from the file.`);
    if (parts.length > 2)
      throw new Error(`oldText occurs ${parts.length - 1} times in ${path}. Add the lines around it.`);
    await saveFile(real, encodeLike(readFileSync(real), parts.join(newText)));
    return `Changed ${path}.`;
  },
};
