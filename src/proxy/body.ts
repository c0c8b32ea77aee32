import { layoutOf } from "../ledger/layout.js";
import { updatesIn } from "../ledger/state.js";
import { stated } from "../text/values.js";
import { writeMessages } from "../wire/messages.js";
import type { ModelSettings } from "../wire/model.js";
import type { WireMessage } from "../wire/wire.js";
import type { Refusable } from "./conversations.js";
import { fingerprintOf, quickHash } from "./fingerprint.js";
import { ledgerOf, systemText } from "./head.js";
import type { RequestDraft } from "./marks.js";
import { withCacheSettings } from "./marks.js";
import type { RepairPlan } from "./plan.js";
import type { ClientRequest } from "./request.js";

const CACHE_FIELDS = [
  "cache_control",
  "prompt_cache_key",
  "prompt_cache_options",
  "prompt_cache_retention",
  "session_id",
];
/** Requests that begin alike should reach the same server, whatever their later text. */
const KEY_CHARS = 2000;

export interface Repair {
  draft: RequestDraft;
  /** Its `cacheRetention` is the request's own. */
  model: ModelSettings;
  /** The body to send, where that is not the client's. */
  text?: string;
  /** The model gets another prefix than the client gave. */
  alters: boolean;
  /** What to leave out from now on, if the provider refuses this and takes the original. */
  suspect: Refusable;
}

export const draftOf = ({ tools, system, messages, body }: ClientRequest): RequestDraft => ({
  tools,
  system,
  messages,
  fields: stated(Object.fromEntries(CACHE_FIELDS.map((name) => [name, body[name]]))),
});

/** The lifetime is the client's, if it chose one. */
export const modelAsked = ({ model, retention }: ClientRequest, long = false): ModelSettings => ({
  ...model,
  cacheRetention: retention === "long" || long ? "long" : "short",
});

const isSameList = (a: object[], b: object[]): boolean => a.length === b.length && a.every((one, at) => one === b[at]);

const isSame = (a: RequestDraft, b: RequestDraft): boolean =>
  isSameList(a.tools, b.tools) &&
  isSameList(a.system, b.system) &&
  isSameList(a.messages, b.messages) &&
  Object.entries(a.fields).every(([name, value]) => JSON.stringify(value) === JSON.stringify(b.fields[name]));

export function repair(
  request: ClientRequest,
  {
    head,
    known,
    extends: follows,
    refused,
    marks,
  }: Pick<RepairPlan, "head" | "known" | "extends" | "refused" | "marks">,
): Repair {
  const { wire, body, messages, anchor } = request;
  const original = draftOf(request);
  const layout = layoutOf(ledgerOf(head));
  const [from = 0, to = 0] = head.stale ?? [];
  const slots = messages.map((_, at) => ({
    before: layout.slots[at]?.before ?? [],
    after: layout.slots[at]?.after ?? [],
    redacted: false,
    stale: at >= from && at < to,
  }));
  const places = new Map(head.toolOrder.map((hash, at) => [hash, at]));
  const rankOf = (tool: object): number => places.get(fingerprintOf(tool).hash) ?? 0;
  const plain: RequestDraft = {
    ...original,
    tools: original.tools.toSorted((a, b) => rankOf(a) - rankOf(b)),
    system: head.notes.length ? head.system : original.system,
    messages: writeMessages(wire, { ...layout, slots }, (at) => messages[at] as WireMessage),
  };

  const endOf = (at: number): number => slots.slice(0, at + 1).reduce((sum, { after }) => sum + after.length, at);
  const lastReply = messages.findLastIndex((message, at) => at < anchor && wire.speakerOf(message) === "assistant");
  const ends = {
    anchor: endOf(anchor),
    resume: known ? endOf(known - 1) : undefined,
    branch: follows || lastReply < 0 ? undefined : endOf(lastReply),
  };
  const adds = !refused.includes("cache settings");
  const model = modelAsked(request, adds && marks === "all" && layout.long);
  const key = `proem-${quickHash(head.key + systemText(wire, head.system).slice(0, KEY_CHARS)).toString(36)}`;
  const draft = adds
    ? withCacheSettings(model, plain, ends, { key, marks, choosesLife: request.retention === "auto" })
    : plain;

  const notes = updatesIn(head.ledger.items);
  const suspect = notes.some(({ role }) => role === "system")
    ? "system notes"
    : isSame(draft, plain)
      ? "notes"
      : "cache settings";
  const result = { draft, model, suspect, alters: !isSame(plain, original) } as const;
  if (isSame(draft, original)) return result;
  const written = wire.write(body, { system: [...request.preamble, ...draft.system], messages: draft.messages });
  const tools = isSameList(draft.tools, original.tools) ? {} : { tools: draft.tools };
  return { ...result, text: request.write({ ...written, ...tools, ...draft.fields }) };
}

/** The client's body without Claude's signed reasoning, if it has any. */
export function withoutReasoning(request?: ClientRequest): string | undefined {
  if (request?.model.api !== "anthropic-messages") return undefined;
  const { wire, body, messages, write } = request;
  const unsigned = messages.map((message) => (message.role === "assistant" ? wire.unsigned(message) : message));
  const text = write({ ...body, messages: unsigned });
  return text === write(body) ? undefined : text;
}
