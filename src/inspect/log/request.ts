import { sha256 } from "../../disk/hash.js";
import { ProemError } from "../../text/notice.js";
import { isRecord } from "../../text/values.js";
import { makerOf } from "../../wire/catalogue.js";
import { wireOfBody } from "../../wire/detect.js";
import { MARKED_SETTINGS } from "../../wire/marks.js";
import type { Json } from "../../wire/wire.js";
import { listOf } from "../../wire/wire.js";

/** One unit of a request, as a cache sees it. */
export interface LogBlock {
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

export interface LogRequest {
  blocks: LogBlock[];
  /** It is cached only up to its marks, as Claude's are. */
  needsMarks: boolean;
}

/** Images and encrypted reasoning are not billed by the length of their encoding. */
const OPAQUE = new Set(["data", "url", "image_url", "file_data", "encrypted_content", "signature"]);

const bare = (value: unknown): string =>
  JSON.stringify(value, (key, inner) => {
    if (key === "cache_control") return undefined;
    const opaque = OPAQUE.has(key) && typeof inner === "string" && inner.length > 300;
    return opaque ? `[binary ${sha256(inner).slice(0, 8)}]` : inner;
  });

function partText(part: Json): string {
  if (typeof part.text === "string") return part.text;
  const result = part.type === "tool_result" ? part.content : part.type === "function_call_output" && part.output;
  return result ? listOf(result).map(partText).join("") : bare(part);
}

/** Loggers often wrap a body in a record of their own, and some keep it as a string. */
function bodyIn(value: unknown, depth = 0): Json | undefined {
  if (typeof value === "string" && depth && value.trimStart().startsWith("{")) return bodyIn(JSON.parse(value), depth);
  if (!isRecord(value) || depth > 3) return undefined;
  return wireOfBody(value) ? value : (bodyIn(value.body, depth + 1) ?? bodyIn(value.request, depth + 1));
}

const block = (kind: LogBlock["kind"], name: unknown, text: string, part: Json = {}): LogBlock => ({
  kind,
  name: typeof name === "string" ? name : kind,
  text,
  marked: Boolean(part.cache_control),
});

/** A line of its cache-trace.jsonl or anthropic-payload.jsonl. */
const isOpenClawTrace = (record: unknown): boolean =>
  isRecord(record) &&
  typeof record.stage === "string" &&
  ["seq", "payloadDigest", "runId", "sessionKey"].some((key) => key in record);

/** A logged request, in the order in which a cache reads it. */
export function readRequest(line: string): LogRequest | undefined {
  const record = JSON.parse(line);
  if (isOpenClawTrace(record))
    throw new ProemError(
      "redacted-log",
      'This is one of OpenClaw\'s diagnostic logs, which are redacted, so its figures would be wrong. To record the real requests, point OpenClaw at "proem proxy --observe --record FILE".',
    );
  const body = bodyIn(record);
  const wire = body && wireOfBody(body);
  if (!body || !wire) return undefined;
  const { tools, system, messages } = wire.read(body);
  const model = typeof body.model === "string" ? body.model : "";
  const head = [
    block("model", "model", model),
    ...tools.map((tool) => block("tool", tool.name ?? listOf(tool.function)[0]?.name ?? tool.type, bare(tool), tool)),
    ...system.flatMap(wire.partsOf).map((part) => block("system", "system", partText(part), part)),
  ];
  // Messages are numbered as in the body, where some APIs put the system text among them.
  const first = listOf(body.messages ?? body.input ?? body.contents).length - messages.length + 1;
  const history = messages.flatMap((message, index) => {
    const name = String(wire.speakerOf(message));
    const blockOf = (part: Json): LogBlock => block("message", name, `${name}: ${partText(part)}`, part);
    return wire.partsOf(message).map((part) => ({ ...blockOf(part), message: first + index }));
  });
  const last = history.at(-1);
  if (last && body.cache_control) last.marked = true;
  const byMarks = makerOf(model) === "anthropic" || [...head, ...history].some(({ marked }) => marked);
  const settings = byMarks ? MARKED_SETTINGS.map((key) => block("setting", key, bare(body[key] ?? null))) : [];
  return { blocks: [...head, ...settings, ...history], needsMarks: byMarks };
}
