import { isRecord } from "../text/values.js";
import { defineTool, PATH_ALIASES, param, withAliases } from "./tool.js";

const EDIT_ALIASES = {
  oldText: ["old_string", "old_text", "oldString", "old_str"],
  newText: ["new_string", "new_text", "newString", "new_str"],
  replaceAll: ["replace_all"],
};

export const edit = defineTool({
  name: "edit",
  description: "Replace text in a file. Each oldText must occur exactly once.",
  parameters: param.object(
    {
      path: param.string(),
      edits: param.list(param.object({ oldText: param.string(), newText: param.string() }, "oldText", "newText")),
    },
    "path",
    "edits",
  ),
  adapt: (input) => ({
    ...withAliases(input, PATH_ALIASES),
    edits: [input.edits ?? input].flat().map((one) => (isRecord(one) ? withAliases(one, EDIT_ALIASES) : one)),
  }),
  async run({ path, edits }, context) {
    if (!edits.length) throw new Error("Give at least one edit.");
    const { changeFile } = await import("./files/save.js");
    const { withEdits } = await import("./files/replace.js");
    const written = edits.map(({ newText }) => newText).join("\n");
    const changed = await changeFile(path, written, context, (before) => {
      if (!before) throw new Error(`${path} does not exist.`);
      return withEdits(before, edits, path);
    });
    return `Changed ${changed}.`;
  },
});
