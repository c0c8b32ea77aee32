import { closest, distance } from "fastest-levenshtein";
import * as z from "zod/mini";
import type { TurnFacts } from "../index.js";
import { CHOICES } from "../index.js";
import { clip } from "../text/clip.js";
import { literal } from "../text/quote.js";
import { isRecord, stated } from "../text/values.js";
import { RequestError } from "./errors.js";

export const name = z.string().check(z.regex(/^(?=.*\S).{1,256}$/s, "expected 1 to 256 characters"));
export const oneOf = <const Choice extends string>(choices: readonly Choice[]) => z.optional(z.enum(choices));
/** Chat services number their users, groups and messages. */
export const id = z.pipe(z.union([name, z.int()], "expected a string or a whole number"), z.transform(String));

const texts = z.record(z.string(), z.nullable(z.string()));

/** The facts that a request may give. None may be null, since a bot's missing value must not pass for the owner. */
export const FACT_FIELDS = {
  session: z.optional(
    z.string().check(z.regex(/^[^\p{Cc}\p{Cs}]{1,200}$/u, "expected 1 to 200 characters on one line")),
  ),
  channel: z.optional(name),
  chat: oneOf(CHOICES.chat),
  sender: oneOf(CHOICES.sender),
  sender_id: z.optional(id),
  sender_name: z.optional(name),
  message_id: z.optional(id),
  group: z.optional(
    z.strictObject({ id: z.optional(id), name: z.optional(name), description: z.optional(z.string()) }),
  ),
  delivery: oneOf(CHOICES.delivery),
  extra_context: z.optional(z.string()),
  context: z.optional(texts),
};

/** The library checks the rest. */
export const userObject = z.strictObject({ id, files: z.optional(texts), timezone: z.nullish(z.string()) });

const HEADERS = ["session", "channel", "chat", "sender", "sender-id", "delivery"].map((field) => `x-proem-${field}`);
/** Clients that were set up for OpenClaw's gateway send these. */
const OPENCLAW_HEADERS = new Map([
  ["x-openclaw-session-key", "session"],
  ["x-openclaw-message-channel", "channel"],
]);

const AUDIENCE_WORD = /sender|guest|owner|audience|proem|^user.?id$|^account$|chat.?(type|kind)|^(is|in)?.?group/i;

/** Whether a key with this value, or one inside it, speaks of who is asking. */
function namesAudience(key: string, value: unknown, depth = 0): boolean {
  if (AUDIENCE_WORD.test(key) || key === "chat") return true;
  if (typeof value === "string") return /^(guest|(super)?group)$/i.test(value);
  return (
    depth < 2 && isRecord(value) && Object.entries(value).some(([inner, one]) => namesAudience(inner, one, depth + 1))
  );
}

/** Whether a field that has no effect may be a fact that was mistyped or misplaced, so that it must not be ignored. */
export function mayBeFact(key: string, value: unknown): boolean {
  const plain = key.slice(0, 60).toLowerCase();
  return namesAudience(key, value) || Object.keys(FACT_FIELDS).some((field) => distance(field, plain) <= 2);
}

const quoted = (text: string): string => literal(clip(text, 60));

/** The body with the facts that the headers give. */
function withHeaders(body: Record<string, unknown>, headers: Headers): Record<string, unknown> {
  const merged = { ...body };
  for (const [header, value] of headers) {
    const field = HEADERS.includes(header)
      ? header.slice("x-proem-".length).replace("-", "_")
      : OPENCLAW_HEADERS.get(header);
    if (field) {
      if (field in merged && String(merged[field]) !== value)
        throw new RequestError("bad-request", `The header ${header} and the field ${field} disagree. Send one.`, field);
      merged[field] = value;
    } else if (header.includes("proem") || distance(header, closest(header, HEADERS)) <= 2) {
      throw new RequestError("bad-request", `There is no header ${quoted(header)}. Use any of: ${HEADERS.join(", ")}.`);
    }
  }
  return merged;
}

function errorOf(issue: z.core.$ZodIssue, fields: string[]): RequestError {
  const path = issue.code === "unrecognized_keys" ? [...issue.path, ...issue.keys.slice(0, 1)] : issue.path;
  const param = z.core.toDotPath(path);
  const invalid = (message: string): RequestError => new RequestError("bad-request", message, param);
  if (issue.code === "unrecognized_keys") {
    const near = closest(param.slice(0, 60), fields);
    const fix =
      distance(near, param) <= 3
        ? `Did you mean ${near}?`
        : "Remove it. To say who is asking, put chat and sender beside model.";
    return invalid(`The field ${quoted(param)} would have no effect. ${fix}`);
  }
  if (issue.code === "invalid_value") return invalid(`${param} is not valid. Use one of: ${issue.values.join(", ")}.`);
  return invalid(
    `${param} is not valid: ${issue.code === "invalid_type" ? `expected ${issue.expected}` : issue.message}.`,
  );
}

/** Checks a request's body and headers. */
export function parseFields<Schema extends z.ZodMiniObject>(
  schema: Schema,
  body: Record<string, unknown>,
  headers: Headers,
): z.infer<Schema> {
  const parsed = schema.safeParse(withHeaders(body, headers));
  if (parsed.success) return parsed.data;
  throw errorOf(parsed.error.issues[0] as z.core.$ZodIssue, Object.keys(schema.shape));
}

/** The facts that a request gives. `more` holds those that only one endpoint takes. */
export function factsOf(fields: z.infer<z.ZodMiniObject<typeof FACT_FIELDS>>, more: TurnFacts): TurnFacts {
  const { session, channel, chat, sender, group, delivery, context } = fields;
  const { sender_id: senderId, sender_name: senderName, message_id: messageId, extra_context: extraContext } = fields;
  return stated<TurnFacts>({
    session,
    channel,
    chat,
    sender,
    group,
    delivery,
    senderId,
    senderName,
    messageId,
    extraContext,
    context,
    ...more,
  });
}
