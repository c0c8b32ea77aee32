import { knownSecrets } from "../config/known-secrets.js";
import { parseArguments } from "../models/request.js";
import { KEY_VARIABLES } from "../models/resolve.js";
import { characterEdge } from "../text/clip.js";
import { messageOf } from "../text/notice.js";
import type { AnyTool, ToolContext } from "./tool.js";

export interface ToolResult {
  text: string;
  failed: boolean;
}

async function checked(tool: AnyTool, raw: unknown): Promise<never> {
  const parsed = parseArguments(raw);
  if (!parsed) throw new Error("The arguments were not a JSON object. Send them again.");
  // Models often send null for a parameter that they mean to leave out.
  const input = Object.fromEntries(Object.entries(parsed).filter(([, value]) => value !== null));
  const { Validator } = await import("@cfworker/json-schema");
  const fault = new Validator(structuredClone(tool.parameters), "2020-12").validate(input).errors.at(-1);
  if (!fault) return input as never;
  const place = fault.instanceLocation.slice(2).replaceAll("/", ".");
  throw new Error(`${place ? `Bad value for ${place}` : "Bad arguments"}: ${fault.error}`);
}

function bounded(text: string, limit: number): string {
  if (text.length <= limit) return text;
  const note = `\n[Cut: the result has ${text.length} characters. Ask for a smaller part to get the rest.]`;
  return text.slice(0, characterEdge(text, limit - note.length, "back")) + note;
}

/** Runs one tool call. It never throws: whatever goes wrong becomes a result that the model can act on. */
export async function callTool(
  tools: readonly AnyTool[],
  refusal: (name: string) => string | undefined,
  call: { name: string; input: unknown },
  context: ToolContext,
): Promise<ToolResult> {
  const finish = (text: string, failed: boolean): ToolResult => {
    const secrets = knownSecrets(context.setup, KEY_VARIABLES);
    return {
      text: bounded(
        secrets.reduce((all, secret) => all.replaceAll(secret, "[hidden]"), text || "(no output)"),
        context.limit,
      ),
      failed,
    };
  };
  try {
    const tool = tools.find(({ name }) => name === call.name);
    if (!tool)
      throw new Error(
        `There is no tool "${call.name}" here. You have: ${tools.map(({ name }) => name).join(", ") || "none"}.`,
      );
    const reason = refusal(tool.name);
    if (reason) throw new Error(`${tool.name} is refused: ${reason}.`);
    const result: unknown = await tool.run(await checked(tool, call.input), context);
    return finish(typeof result === "string" ? result : JSON.stringify(result), false);
  } catch (error) {
    return finish(`Error: ${messageOf(error)}`, true);
  }
}
