import type { LanguageModelV3FilePart, LanguageModelV3ToolResultPart } from "@ai-sdk/provider";
import { ProemError } from "../text/notice.js";
import type { ModelMessage } from "../wire/ai-sdk.js";
import { makerOf } from "../wire/catalogue.js";
import type { ModelSettings } from "../wire/model.js";
import { factsOf } from "../wire/model.js";

type Typed = { mediaType: string };

const isImage = ({ mediaType }: Typed): boolean => mediaType.startsWith("image/");

export function takesFile(model: ModelSettings, file: Typed): boolean {
  const { textOnly, pdfs } = factsOf(model);
  if (textOnly || isImage(file)) return !textOnly;
  // A compatible server may drop a PDF without a word, unless it is a gateway to one of these.
  const isKnown = model.api !== "openai-completions" || /^(anthropic|openai|google)$/.test(makerOf(model.id) ?? "");
  return model.api !== "ollama" && (pdfs ?? isKnown);
}

export function assertTakesFiles(model: ModelSettings, files: readonly Typed[]): void {
  const file = files.find((one) => !takesFile(model, one));
  if (!file) return;
  const [kind, input] = isImage(file) ? ["images", "image"] : ["PDFs", "pdf"];
  throw new ProemError(
    "unsupported",
    `${model.provider}/${model.id} cannot take ${kind}. Use another model, or if this one can, add "${input}" to its input in the config.`,
  );
}

const filesOfResult = ({ output }: LanguageModelV3ToolResultPart): LanguageModelV3FilePart[] =>
  output.type === "content"
    ? output.value.flatMap((part) => ("data" in part ? { ...part, type: "file" as const } : []))
    : [];

/** The attachments of a user's message or of tools' results. */
export const filesOf = ({ content }: ModelMessage): LanguageModelV3FilePart[] =>
  (typeof content === "string" ? [] : content).flatMap((part) =>
    part.type === "file" ? [part] : part.type === "tool-result" ? filesOfResult(part) : [],
  );

/** These take files inside a tool's result. The others would send their base64 as text. */
const FILES_IN_RESULTS = ["anthropic-messages", "openai-responses"];
const LEFT_OUT = { type: "text", text: "[An attachment is left out here, because you cannot take its type.]" } as const;

/** A history with its attachments where this model takes them. One that an earlier model took may have to be left out. */
export function withAttachments(model: ModelSettings, messages: ModelMessage[]): ModelMessage[] {
  return messages.flatMap((message): ModelMessage[] => {
    const files = filesOf(message);
    if (!files.length) return [message];
    const taken = (part: LanguageModelV3FilePart): LanguageModelV3FilePart | typeof LEFT_OUT =>
      takesFile(model, part) ? part : LEFT_OUT;
    if (message.role === "user")
      return [{ ...message, content: message.content.map((part) => (part.type === "file" ? taken(part) : part)) }];
    if (
      message.role !== "tool" ||
      (FILES_IN_RESULTS.includes(model.api) && files.every((one) => takesFile(model, one)))
    )
      return [message];
    const content = message.content.map((part) => {
      if (part.type !== "tool-result" || part.output.type !== "content") return part;
      const value = part.output.value.flatMap((one) => ("text" in one ? one.text : [])).join("\n");
      return { ...part, output: { type: "text" as const, value } };
    });
    const lead = {
      type: "text",
      text: "These attachments are from the tool results above, not from the user.",
    } as const;
    return [
      { ...message, content },
      { role: "user", content: [lead, ...files.map(taken)] },
    ];
  });
}
