import { defineTool, PATH_ALIASES, param, withAliases } from "./tool.js";

export const write = defineTool({
  name: "write",
  description: "Create or overwrite a file, and any folders above it.",
  parameters: param.object({ path: param.string(), content: param.string() }, "path", "content"),
  adapt: (input) => withAliases(input, { ...PATH_ALIASES, content: ["contents", "text"] }),
  async run({ path, content }, context) {
    const { changeFile } = await import("./files/save.js");
    const { HIDDEN, hideSecrets } = await import("./secrets.js");
    const saved = await changeFile(path, content, context, (before) => {
      const text = content.includes(HIDDEN) ? String(before ?? "") : "";
      if (hideSecrets(text, context.setup) === text) return content;
      throw new Error(
        `${path} holds a secret that you see as ${HIDDEN}, and this would erase it. Change only the other parts.`,
      );
    });
    return `Saved ${saved}.`;
  },
});
