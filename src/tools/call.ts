import { assertTakesFiles } from "../models/attachments.js";
import type { Attachment, Part } from "../session/attachments.js";
import { filesIn, isFilePart, readContent } from "../session/attachments.js";
import { characterEdge } from "../text/clip.js";
import { messageOf } from "../text/notice.js";
import { checkedArguments } from "./arguments.js";
import { hideSecrets } from "./secrets.js";
import type { AnyTool, CallContext } from "./tool.js";

export interface ToolCall {
  id: string;
  name: string;
  input: unknown;
}

export interface ToolResult {
  text: string;
  failed: boolean;
  files?: Attachment[];
}

/** A tool throws this when it ran, and what it ran failed. The message is the whole result. */
export class FailedRun extends Error {}

function bounded(text: string, limit: number): string {
  if (text.length <= limit) return text;
  const note = `\n[Cut: the result has ${text.length} characters. Ask for a smaller part to get the rest.]`;
  return text.slice(0, characterEdge(text, limit - note.length, "back")) + note;
}

/** Text from any tool, a host's included, as this session's model may have it. */
export function screened(text: string, { setup, reader, privacy, limit }: CallContext, isTheirs = false): string {
  if (reader !== "owner" && !isTheirs && privacy.leaks(text))
    return "The result repeats a private file, so it is withheld.";
  return bounded(hideSecrets(text, setup), limit).toWellFormed();
}

/** Runs one tool call. It never throws: whatever goes wrong becomes a result that the model can act on. */
export async function callTool(
  tools: readonly AnyTool[],
  refusal: (name: string) => string | undefined,
  call: ToolCall,
  context: CallContext,
): Promise<ToolResult> {
  try {
    const tool = tools.find(({ name }) => name === call.name);
    if (!tool) {
      const names = tools.map(({ name }) => name).join(", ");
      throw new Error(`There is no tool "${call.name}" here. You have: ${names || "none"}.`);
    }
    const reason = refusal(tool.name);
    if (reason) throw new Error(`${tool.name} is refused: ${reason}.`);
    const result: unknown = await tool.run(await checkedArguments(tool, call.input, context), context);
    const hasFiles = [result].flat().some(isFilePart);
    const { text, parts } = readContent(
      hasFiles ? ([result].flat() as Part[]) : typeof result === "string" ? result : JSON.stringify(result),
    );
    const files = parts && filesIn(parts);
    if (files && context.model) assertTakesFiles(context.model, files);
    // A user's own line may well be in the owner's notes too. To withhold it would tell them so.
    const isTheirs = Boolean(tool.ownText && context.user);
    const said = screened(text || (files ? "See the attachment." : "(no output)"), context, isTheirs);
    return { text: said, failed: false, ...(files && { files }) };
  } catch (error) {
    const text = error instanceof FailedRun ? error.message : `Error: ${messageOf(error)}`;
    return { text: screened(text, context), failed: true };
  }
}
