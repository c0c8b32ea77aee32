import type { ToolSpec } from "../ledger/types.js";
import { isRecord, valueAt } from "../text/values.js";

export type Json = Record<string, unknown>;

/** A message in the shape of any API. Some items of the Responses API have no role. */
export interface WireMessage {
  role?: string;
  content?: unknown;
}

/** In tokens. `input` includes what was read from the cache and what was written to it. */
export interface Usage {
  /** The provider gave no figures for its cache, so the two zeros below are not a count. */
  cacheUnreported?: true;
  input: number;
  cacheRead: number;
  cacheWrite: number;
  output: number;
}

/** The parts of a body that make up its cached prefix, each in the API's own shape. */
export interface WireRequest {
  tools: Json[];
  /** Where an API has a field for the system text, that is given as a message. */
  system: WireMessage[];
  messages: WireMessage[];
}

/** All that Proem knows of the shape of one API's requests. Whatever it does not know is left as it is. */
export interface Wire {
  read(body: Json): WireRequest;
  /** The body with other system text and messages. */
  write(body: Json, request: Omit<WireRequest, "tools">): Json;
  /** From a whole reply. */
  usage(reply: unknown): Usage;
  tool(spec: ToolSpec): Json;
  /** A message of tool results is the tool's, whatever role the API gives it. */
  speakerOf(message: WireMessage): string;
  partsOf(message: WireMessage): Json[];
  /** A message that holds only text. */
  say(role: "system" | "user", text: string): WireMessage;
  /** A user's message with text put before its own. */
  prefix(message: WireMessage, text: string): WireMessage;
  /** An assistant's message without reasoning that was signed for another prefix. */
  unsigned(message: WireMessage): WireMessage;
}

export const listOf = (value: unknown): Json[] =>
  (Array.isArray(value) ? value : value === undefined || value === null ? [] : [value]).map((part) =>
    isRecord(part) ? part : { text: String(part) },
  );

export const countAt = (reply: unknown, path: string): number => Number(valueAt(reply, path.split(".")) ?? 0);

/** Separates the system messages that a list begins with from the rest. */
export function splitSystem<M extends WireMessage>(all: readonly M[]): { system: M[]; messages: M[] } {
  const start = all.findIndex(({ role }) => role !== "system" && role !== "developer");
  return start < 0 ? { system: [...all], messages: [] } : { system: all.slice(0, start), messages: all.slice(start) };
}

/** The operations on messages for an API whose `content` is text or a list of typed parts. */
export function contentMessages(
  textType: string,
  isSigned: (part: Json) => boolean = () => false,
): Pick<Wire, "speakerOf" | "partsOf" | "say" | "prefix" | "unsigned"> {
  return {
    speakerOf: ({ role = "" }) => role,
    partsOf: ({ content }) => listOf(content),
    say: (role, content) => ({ role, content }),
    prefix(message, text) {
      if (typeof message.content === "string") return { ...message, content: `${text}\n\n${message.content}` };
      const parts = listOf(message.content);
      const [first, ...rest] = parts;
      // Some chat templates take only one text in a message.
      if (first?.type === textType)
        return { ...message, content: [{ ...first, text: `${text}\n\n${first.text}` }, ...rest] };
      return { ...message, content: [{ type: textType, text }, ...parts] };
    },
    unsigned(message) {
      if (!Array.isArray(message.content)) return message;
      const content = message.content.filter((part) => !(isRecord(part) && isSigned(part)));
      // No API takes an empty message.
      return {
        ...message,
        content: content.length || !message.content.length ? content : [{ type: textType, text: "(no reply)" }],
      };
    },
  };
}
