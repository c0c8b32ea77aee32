import { defineTool, param } from "./tool.js";

export const gateway = defineTool({
  name: "gateway",
  description:
    "Inspect or change the config, reload it (restart), or update. path is a dotted key. raw is JSON5; in a patch, null deletes a key. Only a few keys can be changed.",
  parameters: param.object(
    {
      action: param.oneOf(
        "config.get",
        "config.schema.lookup",
        "config.patch",
        "config.apply",
        "restart",
        "update.run",
      ),
      path: param.string(),
      raw: param.string(),
      baseHash: param.string("The hash from config.get."),
    },
    "action",
  ),
  adapt: (input) => (typeof input.raw === "object" ? { ...input, raw: JSON.stringify(input.raw) } : input),
  async run({ action, path = "", raw, baseHash }, context) {
    if (action === "update.run") return (await import("./gateway/update.js")).runUpdate(context);
    const { lookUp, showConfig } = await import("./gateway/show.js");
    if (action === "config.schema.lookup") return lookUp(path);
    if (action === "config.get") return showConfig(await context.reload(), path);
    if (action === "restart") {
      await context.reload();
      return "The config, plugins and skills are reloaded. They take effect with the next turn.";
    }
    if (!raw) throw new Error(`${action} needs raw.`);
    const { changeConfig } = await import("./gateway/change.js");
    return changeConfig(context, { action, raw, baseHash });
  },
});
