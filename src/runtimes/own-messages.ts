import { sha256 } from "../disk/hash.js";
import { isPlain } from "../session/redact.js";
import { seal } from "../text/quote.js";

/** A message in the shape of the AI SDK, OpenAI or Anthropic. */
export interface Message {
  role: string;
  content?: unknown;
}

/** Cache marks move from turn to turn, and do not make a message another one. */
const PASSING_KEYS = ["providerOptions", "cache_control"];
const REASONING_PARTS = ["reasoning", "thinking", "redacted_thinking"];

/** A value without the differences that a trip through a database makes: the order of keys, and null for absent. */
function canonical(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(canonical);
  if (value instanceof Uint8Array) return Buffer.from(value).toString("base64");
  if (!isPlain(value)) return value;
  return Object.keys(value)
    .filter((key) => value[key] != null && !PASSING_KEYS.includes(key))
    .sort()
    .map((key) => [key, canonical(value[key])]);
}

export function fingerprint({ content, ...rest }: Message): string {
  const parts = typeof content === "string" ? [{ type: "text", text: content }] : content;
  return sha256(JSON.stringify(canonical({ ...rest, content: parts }))).slice(0, 32);
}

export const isSystem = ({ role }: Message): boolean => role === "system" || role === "developer";

/** Anthropic's format puts tool results in a user message, where no note may come before them. */
export const isPersonsTurn = ({ role, content }: Message): boolean =>
  role === "user" &&
  (Array.isArray(content) ? !content.some((part) => part?.type === "tool_result") : typeof content === "string");

/** Seals every string, and leaves images and other objects as they are. */
export function sealed<T>(value: T): T {
  if (typeof value === "string") return seal(value) as T;
  if (Array.isArray(value)) return value.map(sealed) as T;
  if (!isPlain(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, sealed(item)])) as T;
}

export function withoutReasoning<M extends Message>(message: M): M {
  if (!Array.isArray(message.content)) return message;
  const content = message.content.filter((part) => !REASONING_PARTS.includes(part?.type));
  return content.length ? { ...message, content } : message;
}
