import type { IncomingHttpHeaders } from "node:http";
import * as z from "zod/mini";
import { THINKING_LEVELS } from "../prompt/facts.js";
import type { TurnFacts } from "../runtimes/options.js";
import { isRecord } from "../text/values.js";
import { RequestError } from "./errors.js";
import { FACT_FIELDS, factsOf, name, parseFields } from "./fields.js";
import type { Said } from "./history.js";

export interface ChatRequest {
  /** An agent's id. */
  model: string;
  user?: string;
  facts: TurnFacts;
  /** The messages of the user and the assistant. The last is the user's. */
  history: Said[];
  stream: boolean;
  includeUsage: boolean;
  /** The settings that were sent and have no effect. */
  ignored: string[];
}

const isEmpty = (value: unknown): boolean => value == null || (Array.isArray(value) && !value.length);
const OWN_TOOLS = "The agent runs its own tools, and takes none from a client.";

/** Fields that would change what a reply is, each with the values that ask for nothing. */
const UNSUPPORTED: Record<string, { harmless?(value: unknown): boolean; reason: string }> = {
  tools: { reason: OWN_TOOLS },
  functions: { reason: OWN_TOOLS },
  tool_choice: { harmless: (value) => value === "auto", reason: OWN_TOOLS },
  function_call: { harmless: (value) => value === "auto", reason: OWN_TOOLS },
  web_search_options: { reason: OWN_TOOLS },
  n: { harmless: (value) => value === 1, reason: "A turn has one reply." },
  response_format: { harmless: (value) => isRecord(value) && value.type === "text", reason: "Replies are free text." },
  modalities: { harmless: (value) => String(value) === "text", reason: "Replies are text." },
  audio: { reason: "Replies are text." },
  logprobs: { harmless: (value) => value === false, reason: "Replies have no token probabilities." },
  top_logprobs: { harmless: (value) => value === 0, reason: "Replies have no token probabilities." },
  stop: { reason: "Replies are not cut at a sequence." },
};

/** Front ends send these unasked, so to refuse them would lock those out. The reply names each one instead. */
const IGNORED = `temperature top_p top_k min_p frequency_penalty presence_penalty repetition_penalty logit_bias seed
  max_tokens max_completion_tokens verbosity prediction parallel_tool_calls service_tier store metadata
  safety_identifier prompt_cache_key prompt_cache_retention`.split(/\s+/);

const message = z.object({
  role: z.enum(["system", "developer", "user", "assistant", "tool", "function"]),
  content: z.nullish(
    z.union(
      [z.string(), z.array(z.object({ type: name, text: z.optional(z.string()) }))],
      "expected a string or a list of parts",
    ),
  ),
  name: z.nullish(z.string()),
  tool_calls: z.optional(z.unknown()),
  function_call: z.optional(z.unknown()),
});

const schema = z.strictObject({
  ...(Object.fromEntries(
    [...Object.keys(UNSUPPORTED), ...IGNORED].map((key) => [key, z.optional(z.unknown())]),
  ) as object),
  ...FACT_FIELDS,
  model: name,
  messages: z.array(message),
  user: z.nullish(z.string().check(z.maxLength(256, "expected at most 256 characters"))),
  stream: z.nullish(z.boolean()),
  stream_options: z.nullish(z.object({ include_usage: z.nullish(z.boolean()) })),
  reasoning_effort: z.nullish(z.enum(["none", ...THINKING_LEVELS])),
});

function textOf({ role, content, name, ...calls }: z.infer<typeof message>, index: number): string {
  const param = `messages[${index}]`;
  if (role === "tool" || role === "function" || !Object.values(calls).every(isEmpty))
    throw new RequestError("unsupported", `${param} is a tool call or result. ${OWN_TOOLS}`, param);
  const parts = typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []);
  const other = parts.find(({ type, text }) => type !== "text" || text === undefined);
  if (other)
    throw new RequestError(
      "unsupported",
      `${param} has a part of type ${other.type} with no text. Send text only.`,
      param,
    );
  const text = parts.map((part) => part.text).join("\n");
  return role === "user" && name && text.trim() ? `${name}: ${text}` : text;
}

function refuseUnsupported(fields: Record<string, unknown>): void {
  for (const [key, { harmless, reason }] of Object.entries(UNSUPPORTED)) {
    if (!isEmpty(fields[key]) && !harmless?.(fields[key]))
      throw new RequestError("unsupported", `${key} is not supported. ${reason} Leave it out.`, key);
  }
  const misplaced = ["chat", "sender"].find((key) => isRecord(fields.metadata) && key in fields.metadata);
  if (misplaced)
    throw new RequestError("bad-request", `${misplaced} has no effect in metadata. Put it beside model.`, "metadata");
}

export function parseChatRequest(body: unknown, headers: IncomingHttpHeaders, defaults: TurnFacts): ChatRequest {
  const fields = parseFields(schema, body, headers);
  refuseUnsupported(fields);
  const system: string[] = [];
  const history: Said[] = [];
  for (const [index, one] of fields.messages.entries()) {
    const text = textOf(one, index);
    if (one.role === "user" || one.role === "assistant") history.push({ role: one.role, text });
    else system.push(text);
  }
  const last = history.at(-1);
  if (last?.role !== "user" || !last.text.trim())
    throw new RequestError("bad-request", "messages must end with a user message that has text.", "messages");
  const effort = fields.reasoning_effort ?? undefined;
  return {
    model: fields.model.toLowerCase(),
    user: fields.user || undefined,
    facts: factsOf(fields, defaults, {
      instructions: system.join("\n\n").trim() || undefined,
      thinking: effort === "none" ? "off" : effort,
    }),
    // Some clients keep the empty message that a silent reply leaves, and some drop it.
    history: history.filter(({ text }) => text.trim()),
    stream: fields.stream ?? false,
    includeUsage: fields.stream_options?.include_usage ?? false,
    ignored: IGNORED.filter((key) => !isEmpty((fields as Record<string, unknown>)[key])),
  };
}
