import * as z from "zod/mini";
import type { ClientMessage, Part, TurnFacts } from "../index.js";
import { CHOICES } from "../index.js";
import type { Notice } from "../text/notice.js";
import { isRecord } from "../text/values.js";
import { RequestError } from "./errors.js";
import { FACT_FIELDS, factsOf, id, mayBeFact, name, parseFields, userObject } from "./fields.js";

export interface ChatRequest {
  /** An agent's id. */
  model: string;
  facts: TurnFacts;
  /** The messages of the user and the assistant. The last is the user's. */
  messages: ClientMessage[];
  stream: boolean;
  includeUsage: boolean;
  /** The settings that were sent and have no effect. */
  ignored: string[];
}

const isEmpty = (value: unknown): boolean => value == null || (Array.isArray(value) && !value.length);
const isOptional = (choice: unknown): boolean => choice === "auto" || choice === "none";
const NO_CLIENT_TOOLS = "The agent runs its own tools, and takes none from a client.";

/** Fields that would change what a reply is, each with the values that ask for nothing. */
const UNSUPPORTED: Record<string, { harmless?(value: unknown): boolean; reason: string }> = {
  tools: { reason: NO_CLIENT_TOOLS },
  functions: { reason: NO_CLIENT_TOOLS },
  tool_choice: { harmless: isOptional, reason: NO_CLIENT_TOOLS },
  function_call: { harmless: isOptional, reason: NO_CLIENT_TOOLS },
  web_search_options: { reason: NO_CLIENT_TOOLS },
  n: { harmless: (value) => value === 1, reason: "A turn has one reply." },
  response_format: { harmless: (value) => isRecord(value) && value.type === "text", reason: "Replies are free text." },
  modalities: { harmless: (value) => String(value) === "text", reason: "Replies are text." },
  audio: { reason: "Replies are text." },
  logprobs: { harmless: (value) => value === false, reason: "Replies have no token probabilities." },
  top_logprobs: { harmless: (value) => value === 0, reason: "Replies have no token probabilities." },
};

/** How many ignored fields a reply names. They go in a header. */
const MAX_NAMED = 40;

const part = z.object({
  type: name,
  text: z.optional(z.string()),
  image_url: z.optional(z.union([z.string(), z.object({ url: z.string() })])),
  file: z.optional(z.object({ file_data: z.optional(z.string()), filename: z.optional(z.string()) })),
});

const message = z.object({
  role: z.enum(["system", "developer", "user", "assistant", "tool", "function"]),
  content: z.nullish(z.union([z.string(), z.array(part)], "expected a string or a list of parts")),
  name: z.nullish(z.string()),
  tool_calls: z.optional(z.unknown()),
  function_call: z.optional(z.unknown()),
});

const user = z.nullish(z.union([z.literal(""), id], "expected up to 256 characters, or a whole number"));

const schema = z.strictObject({
  ...FACT_FIELDS,
  model: name,
  messages: z.array(message),
  user: z.nullish(z.union([z.literal(""), id, userObject], "expected an id, or { id, files, timezone }")),
  safety_identifier: user,
  stream: z.nullish(z.boolean()),
  stream_options: z.nullish(z.object({ include_usage: z.nullish(z.boolean()) })),
  reasoning_effort: z.nullish(z.enum(["none", ...CHOICES.thinking])),
});

function partOf({ type, text, image_url: image, file }: z.infer<typeof part>, param: string): Part {
  if (type.endsWith("text") && text !== undefined) return { type: "text", text };
  const data = typeof image === "string" ? image : (image?.url ?? file?.file_data);
  // To fetch an address would let a client reach whatever this server can.
  if (data && !/^https?:/i.test(data))
    return { type: "file", mediaType: /^data:([^;,]*)/.exec(data)?.[1] ?? "", data, filename: file?.filename };
  const fix = "Send text, or an image or a PDF as a base64 data URL.";
  throw new RequestError("unsupported", `${param} has a part of type ${type} with no content. ${fix}`, param);
}

function contentIn({ role, content, name, ...calls }: z.infer<typeof message>, index: number): string | Part[] {
  const param = `messages[${index}]`;
  if (role === "tool" || role === "function" || !Object.values(calls).every(isEmpty))
    throw new RequestError("unsupported", `${param} is a tool call or result. ${NO_CLIENT_TOOLS}`, param);
  const all = typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []);
  // A client may send back the reasoning that it showed. The session has its own copy.
  const parts = all
    .filter(({ type }) => role !== "assistant" || !/thinking|reasoning/.test(type))
    .map((one) => partOf(one, param));
  const speaker = role === "user" && name ? `${name}: ` : "";
  const texts = parts.flatMap((one) => (one.type === "text" ? one.text : []));
  if (texts.length === parts.length) return texts.join("").trim() ? speaker + texts.join("\n") : "";
  if (role !== "user") throw new RequestError("unsupported", `${param} has a file, which only a user's can.`, param);
  return [{ type: "text", text: speaker }, ...parts];
}

/**
 * Takes out the fields that have no effect, and names them. Front ends send many unasked, so to refuse them would lock
 * those out. One that may be meant for the audience stays in, for the schema to refuse.
 */
function sortFields(body: Record<string, unknown>): { used: Record<string, unknown>; ignored: string[] } {
  const [used, ignored]: [[string, unknown][], string[]] = [[], []];
  for (const [key, value] of Object.entries(body)) {
    const rule = Object.hasOwn(UNSUPPORTED, key) && UNSUPPORTED[key];
    if (rule) {
      if (!isEmpty(value) && !rule.harmless?.(value))
        throw new RequestError("unsupported", `${key} is not supported. ${rule.reason} Leave it out.`, key);
    } else if (Object.hasOwn(schema.shape, key) || mayBeFact(key, value)) used.push([key, value]);
    else if (!isEmpty(value) && ignored.length < MAX_NAMED) ignored.push(key.slice(0, 40).replace(/[^\w.-]/g, "?"));
  }
  return { used: Object.fromEntries(used), ignored };
}

export function parseChatRequest(body: Record<string, unknown>, headers: Headers): ChatRequest {
  const { used, ignored } = sortFields(body);
  const fields = parseFields(schema, used, headers);
  const system: string[] = [];
  const messages: ClientMessage[] = [];
  for (const [index, one] of fields.messages.entries()) {
    const content = contentIn(one, index);
    if (one.role === "user" || one.role === "assistant") messages.push({ role: one.role, content });
    else system.push(String(content));
  }
  const last = messages.findLast(({ role, content }) => role === "user" || content.length);
  if (last?.role !== "user" || !last.content.length)
    throw new RequestError("bad-request", "messages must end with a user message that has text.", "messages");
  const effort = fields.reasoning_effort ?? undefined;
  return {
    model: fields.model.toLowerCase(),
    facts: Object.assign(
      factsOf(fields, {
        ...(isRecord(fields.user)
          ? { user: fields.user }
          : { account: fields.user || fields.safety_identifier || undefined }),
        instructions: system.join("\n\n").trim() || undefined,
        thinking: effort === "none" ? "off" : effort,
      }),
      fields.user !== undefined && !fields.user && !fields.safety_identifier && { user: undefined },
    ),
    messages,
    stream: fields.stream ?? false,
    includeUsage: fields.stream_options?.include_usage ?? false,
    ignored,
  };
}

export const ignoredNotice = (names: string[]): Notice => ({
  level: "warning",
  code: "ignored-fields",
  message: `These fields have no effect: ${names.join(", ")}.`,
  fix: "The agent's config decides. It takes temperature and maxTokens under params.",
  names,
});
