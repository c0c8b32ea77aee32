import { PROVIDERS } from "../models/providers.js";
import { parseJson } from "../text/json.js";
import { isRecord, valueAt } from "../text/values.js";
import { makerOf } from "../wire/catalogue.js";
import { wireOfApi } from "../wire/detect.js";
import { marksIn } from "../wire/marks.js";
import type { ModelSettings } from "../wire/model.js";
import type { Json, Wire, WireMessage, WireRequest } from "../wire/wire.js";
import { listOf } from "../wire/wire.js";
import type { Call, HeaderMap } from "./call.js";
import { readExactly } from "./exact-json.js";
import { chainOf } from "./fingerprint.js";

/** A client's request for a reply, taken apart. */
export interface ClientRequest extends WireRequest {
  body: Json;
  /** Writes a body like it as JSON. */
  write(body: Json): string;
  wire: Wire;
  model: ModelSettings;
  /** Claude Code begins its system text with a line for billing, which the model never sees. */
  preamble: WireMessage[];
  /** Of each start of the messages. Each holds its place, so no two are equal. */
  hashes: string[];
  /** The message that a note goes with: the first since the last reply, or the last of its tool results. */
  anchor: number;
  /** Whose request it is. It holds the credentials, so only a digest of it may be kept. */
  scope: string;
  /** The lifetime that the client asked for, if it did. */
  retention: "auto" | "short" | "long";
  /** Some text in it could be taken for a note. */
  hasNoteTag: boolean;
}

const APIS: [RegExp, string][] = [
  [/(?<!\/threads\/.*)\/messages$/, "anthropic-messages"],
  [/\/chat\/completions$/, "openai-completions"],
  [/\/responses$/, "openai-responses"],
  [/\/models\/[^/]+:(generate|streamGenerate)Content$/, "google-generative-ai"],
];
/** With these, the body is packed, or a signature covers it. */
const PACKED_OR_SIGNED = ["content-encoding", "content-digest", "content-md5", "digest", "signature", "x-amz-date"];
/** With these, the provider holds part of the prompt. */
const STORED = ["previous_response_id", "conversation", "prompt", "cachedContent", "cached_content"];
/** Headers and fields that say who calls, or for whom. */
const WHO =
  /auth|key|token|secret|cookie|session|user|tenant|account|customer|organization|project|safety_id|thread|conversation/i;
const NOT_WHO = /user-agent|idempotency|tokens/;

const UTF8 = new TextDecoder("utf-8", { fatal: true });

const apiAt = ({ pathname }: URL): string | undefined => APIS.find(([path]) => path.test(pathname))?.[1];

/** Whether a request may be one that can be repaired. The body of any other is never read. */
export const isRepairable = (url: URL, method: string, headers: HeaderMap): boolean =>
  method.toUpperCase() === "POST" && Boolean(apiAt(url)) && !PACKED_OR_SIGNED.some((name) => headers.has(name));

function modelOf(url: URL, body: Json): ModelSettings {
  const id = typeof body.model === "string" ? body.model : (/\/models\/([^/]+):\w+$/.exec(url.pathname)?.[1] ?? "");
  const hosted = Object.keys(PROVIDERS).find(
    (name) => `${PROVIDERS[name]?.baseUrl}/`.startsWith(`${url.origin}/`) && !PROVIDERS[name]?.keyless,
  );
  const provider = hosted ?? makerOf(id) ?? "unknown";
  const api = apiAt(url) ?? "";
  const chat = { openai: "openai-chat", openrouter: "openrouter" }[provider] ?? api;
  return { provider, id, api: api === "openai-completions" ? chat : api, cacheRetention: "short" };
}

function scopeOf(url: URL, headers: HeaderMap, body: Json): string {
  const fields = [body, body.metadata, body.labels]
    .flatMap((one) => (isRecord(one) ? Object.entries(one) : []))
    .filter(([, value]) => typeof value !== "object");
  const who = [...headers, ...url.searchParams, ...fields].filter(([name]) => WHO.test(name) && !NOT_WHO.test(name));
  return JSON.stringify([url.origin, url.pathname.replace(/\/models\/.*/, ""), who]);
}

function anchorOf(wire: Wire, messages: WireMessage[]): number {
  const speakers = messages.map(wire.speakerOf);
  const last = speakers.findLastIndex((speaker) => speaker === "user" || speaker === "tool");
  const reply = speakers.lastIndexOf("assistant", last);
  if (last < 0) return last;
  const results = speakers.lastIndexOf("tool");
  return results > reply ? results : speakers.indexOf("user", reply + 1);
}

function retentionOf(body: Json, text: string): ClientRequest["retention"] {
  const marks = text.includes('"ttl"')
    ? marksIn([{ cache_control: body.cache_control }, body.tools, body.system, body.messages])
    : [];
  const asked = [
    ...marks.map(({ ttl }) => ttl),
    valueAt(body, ["prompt_cache_options", "ttl"]),
    body.prompt_cache_retention,
  ].filter(Boolean);
  return !asked.length ? "auto" : asked.some((ttl) => /h$/.test(String(ttl))) ? "long" : "short";
}

/** It gives nothing for a body that has to pass as it is. */
export function readRequest({ url, headers, body: given }: Omit<Call, "send" | "renew">): ClientRequest | undefined {
  const text = textOf(given) ?? "";
  const { value: body, write } = readExactly(text);
  if (!isRecord(body) || STORED.some((field) => body[field])) return undefined;
  const model = modelOf(url, body);
  const wire = wireOfApi(model.api);
  const list = body.messages ?? body.contents ?? body.input;
  if (!model.id || !(Array.isArray(list) ? list.every(isRecord) : typeof body.input === "string")) return undefined;
  const { system: all, messages } = wire.read(body);
  const anchor = anchorOf(wire, messages);
  if (anchor < 0) return undefined;
  // Each of Anthropic's system blocks can be marked and kept by itself, so each counts as a message.
  const system =
    Array.isArray(body.system) && model.api === "anthropic-messages"
      ? body.system.map((part) => ({ role: "system", content: [part] }))
      : all;
  const billed = String(listOf(system[0]?.content)[0]?.text).startsWith("x-anthropic-billing-header:") ? 1 : 0;
  return {
    body,
    write,
    wire,
    model,
    tools: listOf(body.tools),
    preamble: system.slice(0, billed),
    system: system.slice(billed),
    messages,
    hashes: chainOf(messages).map((hash, index) => `${index}.${hash}`),
    anchor,
    scope: scopeOf(url, headers, body),
    retention: retentionOf(body, text),
    hasNoteTag: text.includes("context_update"),
  };
}

/** A body as text, unless it is not UTF-8 and so would not survive that. */
export function textOf(body: Call["body"]): string | undefined {
  try {
    return typeof body === "string" ? body : UTF8.decode(body);
  } catch {
    return undefined;
  }
}

/** The model of a request that passes as it is. */
export function modelAt({ url, body }: Pick<Call, "url" | "body">): ModelSettings {
  const value = parseJson(textOf(body) ?? "");
  return modelOf(url, isRecord(value) ? value : {});
}
