import { param, type Tool } from "./tool.js";

export const write: Tool<{ path: string; content: string }> = {
  name: "write",
  description: "Create or overwrite a file, and any folders above it.",
  parameters: param.object({ path: param.string(), content: param.string() }, "path", "content"),
  async run({ path, content }, context) {
    const { permittedPath } = await import("./files/access.js");
    const { saveFile } = await import("./files/save.js");
    await saveFile(permittedPath(path, "write", context), content);
    return `Saved ${path}.`;
  },
};
