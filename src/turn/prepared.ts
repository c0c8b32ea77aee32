import type { Decision } from "../ledger/advance.js";
import type { ToolSpec } from "../ledger/types.js";
import { cacheKeyOf } from "../models/request.js";
import type { Model } from "../models/resolve.js";
import { badFacts } from "../session/checks.js";
import type { TurnFacts } from "../session/facts.js";
import type { Notice } from "../text/notice.js";
import { word } from "../text/quote.js";
import { isRecord, stated } from "../text/values.js";
import { cachedBody } from "../wire/cache.js";
import { wireOfApi } from "../wire/detect.js";
import { unmarked } from "../wire/marks.js";
import { factsOf, isCompatible, setsMarks } from "../wire/model.js";
import type { Json, WireMessage } from "../wire/wire.js";
import { listOf } from "../wire/wire.js";

/** The APIs for which `prepare` can write a whole body. */
export const BODY_APIS = ["anthropic-messages", "openai-responses", "openai-chat", "openai-completions"] as const;
export type BodyApi = (typeof BODY_APIS)[number];

/** Any object. The second form makes a message or tool that is written in place keep its literal types. */
export type Shape = object | { [key: string]: "" | Shape | Shape[] };

/** `M` is a message, and `T` a tool, in the shape of the AI SDK, OpenAI or Anthropic. */
export interface PrepareRequest<M extends object = object, T extends string | object = string | object>
  extends Omit<TurnFacts, "tools" | "toolsWithin" | "harness"> {
  /** The whole conversation as the caller keeps it, never as an earlier call returned it. */
  messages: readonly M[];
  /** The caller's own tools, by name or with their schemas. The prompt speaks of these alone. Default: none. */
  tools?: readonly T[];
  /** Also gives `body`, for this API. */
  api?: BodyApi;
}

export interface Prepared<M extends object> {
  /** The system text. It stays the same until a rebase. */
  system: string;
  stable: string;
  dynamic: string;
  /** The caller's messages with Proem's notes in the user turns. Send these, and do not keep them. */
  messages: M[];
  ledger: Decision;
  notices: Notice[];
}

/** Tools that came in an API's own shape stay so, and plain ones are put into it. */
type ToolsOf<T, Own> = {
  tools?: (T extends string ? never : T extends { type: unknown } | { input_schema: unknown } ? T : Own)[];
};
type FunctionTool = { name: string; description: string; parameters: Record<string, unknown> };
type ChatBody<M, T> = { model: string; messages: M[] } & ToolsOf<T, { type: "function"; function: FunctionTool }>;

/** By API, a body that its official client takes. It also holds the cache's marks or keys. */
export interface Bodies<M, T> {
  "anthropic-messages": {
    model: string;
    max_tokens: number;
    system: string | { type: "text"; text: string }[];
    messages: M[];
  } & ToolsOf<T, { name: string; input_schema: { type: "object" } }>;
  "openai-responses": { model: string; input: M[] } & ToolsOf<T, FunctionTool & { type: "function"; strict: false }>;
  "openai-chat": ChatBody<M, T>;
  "openai-completions": ChatBody<M, T>;
}

/** A caller's tool, in whichever shape it came. */
export function toolSpecOf(tool: string | object): ToolSpec {
  const [own = {}] = listOf(typeof tool === "string" ? { name: tool } : ((tool as Json).function ?? tool));
  const { name = own.type, description, parameters = own.input_schema ?? own.inputSchema } = own;
  if (typeof name !== "string") throw badFacts("Each of tools must be a name, or a tool that has one.");
  return {
    name,
    description: typeof description === "string" ? description : "",
    parameters: isRecord(parameters) ? parameters : {},
  };
}

/** Anthropic's client throws on a request that does not stream and allows a reply of over 21,333 tokens. */
const UNSTREAMED_TOKENS = 21_000;

/** The body for an official client. */
export function bodyFor(
  { settings: model, maxTokensSet }: Model,
  { system: text, stable, dynamic, messages }: Prepared<WireMessage>,
  tools: readonly (string | object)[],
): Json {
  const own = tools.map((tool) => {
    if (typeof tool === "string")
      throw badFacts(`The tool ${word(tool)} has only a name, and a body needs its schema.`);
    return "type" in tool || "input_schema" in tool ? tool : wireOfApi(model.api).tool(toolSpecOf(tool));
  });
  const fills = isCompatible(model) && factsOf(model).reasoningContent === "required";
  const history = messages.map((message) =>
    fills && message.role === "assistant" ? { reasoning_content: "", ...message } : message,
  );
  const system = { text, stable, dynamic };
  const longest = maxTokensSet ? model.maxTokens : Math.min(model.maxTokens ?? Infinity, UNSTREAMED_TOKENS);
  return stated({
    ...cachedBody(model, system, history, cacheKeyOf(system)),
    max_tokens: model.api === "anthropic-messages" ? longest : undefined,
    tools: !own.length ? undefined : setsMarks(model) ? unmarked(own) : own,
  });
}
