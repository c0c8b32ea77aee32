import { sha256 } from "../../disk/hash.js";
import { isRecord } from "../../text/values.js";

/** One unit of a request, as a cache sees it. */
export interface WireBlock {
  /** `model` and `setting` take no tokens, but a change in them ends the shared prefix all the same. */
  kind: "model" | "tool" | "system" | "setting" | "message";
  /** A tool's or a setting's name, or a message's role. */
  name: string;
  /** A message's place in the request, from 1. */
  message?: number;
  text: string;
  /** It carries `cache_control`. */
  marked: boolean;
}

export interface WireRequest {
  blocks: WireBlock[];
  /** It is cached only up to its marks, as Claude's are. */
  needsMarks: boolean;
}

type Json = Record<string, unknown>;

/** Images and sealed reasoning are not billed by the length of their encoding. */
const OPAQUE = new Set(["data", "url", "image_url", "file_data", "encrypted_content", "signature"]);

const bare = (value: unknown): string =>
  JSON.stringify(value, (key, inner) => {
    if (key === "cache_control") return undefined;
    const opaque = OPAQUE.has(key) && typeof inner === "string" && inner.length > 300;
    return opaque ? `[binary ${sha256(inner).slice(0, 8)}]` : inner;
  });

const partsOf = (content: unknown): Json[] =>
  [content ?? []].flat().map((part) => (isRecord(part) ? part : { text: String(part) }));

function textOf(part: Json): string {
  if (typeof part.text === "string") return part.text;
  const result = part.type === "tool_result" ? part.content : part.type === "function_call_output" && part.output;
  return result ? partsOf(result).map(textOf).join("") : bare(part);
}

/** Loggers often wrap a body in a record of their own, and some keep it as a string. */
function bodyIn(value: unknown, depth = 0): Json | undefined {
  if (typeof value === "string" && depth && value.trimStart().startsWith("{")) return bodyIn(JSON.parse(value), depth);
  if (!isRecord(value) || depth > 3) return undefined;
  if (Array.isArray(value.messages) || Array.isArray(value.input)) return value;
  if (typeof value.input === "string" && value.model) return value;
  return bodyIn(value.body, depth + 1) ?? bodyIn(value.request, depth + 1);
}

/** A logged Anthropic Messages, Chat Completions or Responses request, in the order in which a cache reads it. */
export function readRequest(line: string): WireRequest | undefined {
  const body = bodyIn(JSON.parse(line));
  if (!body) return undefined;
  const block = (kind: WireBlock["kind"], name: unknown, text: string, part: Json = {}): WireBlock => ({
    kind,
    name: typeof name === "string" ? name : kind,
    text,
    marked: Boolean(part.cache_control),
  });
  const messages = partsOf(
    body.messages ?? (typeof body.input === "string" ? { role: "user", content: body.input } : body.input),
  );
  const opening = messages.findIndex(({ role }) => role !== "system" && role !== "developer");
  const lead = opening < 0 ? messages.length : opening;
  const system = [body.system, body.instructions, ...messages.slice(0, lead).map(({ content }) => content)];
  const head = [
    block("model", "model", typeof body.model === "string" ? body.model : ""),
    ...partsOf(body.tools).map((tool) =>
      block("tool", tool.name ?? partsOf(tool.function)[0]?.name ?? tool.type, bare(tool), tool),
    ),
    ...system.flatMap(partsOf).map((part) => block("system", "system", textOf(part), part)),
  ];
  const history = messages.slice(lead).flatMap((message, index) => {
    // The Responses API has items with no role: reasoning, tool calls and their results.
    const { role = String(message.type).endsWith("_output") ? "tool" : "assistant" } = message;
    const name = typeof role === "string" ? role : "message";
    const parts = message.role ? [...partsOf(message.content), ...partsOf(message.tool_calls)] : [message];
    return parts.map((part) => ({
      ...block("message", name, `${name}: ${textOf(part)}`, part),
      message: lead + index + 1,
    }));
  });
  const last = history.at(-1);
  if (last && body.cache_control) last.marked = true;
  const needsMarks = /claude/i.test(head[0]?.text ?? "") || [...head, ...history].some(({ marked }) => marked);
  const settings = needsMarks
    ? ["thinking", "tool_choice"].map((key) => block("setting", key, bare(body[key] ?? null)))
    : [];
  return { blocks: [...head, ...settings, ...history], needsMarks };
}
