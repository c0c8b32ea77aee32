import { messageOf, ProemError } from "../text/notice.js";
import { word } from "../text/quote.js";
import { isRecord } from "../text/values.js";
import type { AnyTool, Tool } from "./tool.js";

const NO_OBJECT = "it does not describe an object";

const badTool = (name: string, problem: string): ProemError =>
  new ProemError("bad-tool", `The tool ${word(name)} ${problem}`);

/** A host's tool in the form of the built-in ones. A zod or other Standard Schema becomes JSON Schema, and checks calls. */
export async function adoptTool(tool: Tool<never>): Promise<AnyTool> {
  const { name, description = "", parameters } = tool;
  if (typeof name !== "string" || !name || typeof tool.run !== "function")
    throw badTool(String(name), "needs a name and a run function.");
  if (!parameters)
    throw badTool(name, 'has no parameters. Give a JSON Schema, such as { type: "object" }, or a zod schema.');
  const run: AnyTool["run"] = (input, { reader, user, session, signal, notice }) =>
    tool.run(input, {
      reader,
      user: user && { id: user.id, timezone: user.timezone },
      session: { key: session.key },
      signal,
      notice,
    });
  const own = { name, description, run, group: "group:host" } as const;
  try {
    if (!("~standard" in parameters)) {
      if ((JSON.parse(JSON.stringify(parameters)).type ?? "object") !== "object") throw new Error(NO_OBJECT);
      return { ...own, parameters };
    }
    const schema = (await import("@ai-sdk/provider-utils")).asSchema(parameters as never);
    const { $schema: _, ...json } = await schema.jsonSchema;
    if (!isRecord(json) || json.type !== "object") throw new Error(NO_OBJECT);
    return {
      ...own,
      parameters: json,
      async run(input, context) {
        const checked = await schema.validate?.(input);
        if (checked && !checked.success) throw new Error(`Bad arguments: ${checked.error.message}`);
        return run((checked?.value ?? input) as never, context);
      },
    };
  } catch (error) {
    throw badTool(name, `has a schema that cannot be sent to a model: ${messageOf(error)}`);
  }
}
