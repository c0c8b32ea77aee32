// A stored history may come from several models. These make it one that the model at hand takes.

import { sha256 } from "../disk/hash.js";
import type { Layout } from "../ledger/layout.js";
import { isNothing } from "../ledger/redact.js";
import { messagesOf } from "../session/transcript.js";
import { parseJson } from "../text/json.js";
import { isRecord, merge } from "../text/values.js";
import type { ModelMessage } from "../wire/ai-sdk.js";
import { isSigned } from "../wire/ai-sdk.js";
import type { ModelSettings } from "../wire/model.js";
import { factsOf, isCompatible } from "../wire/model.js";
import type { Json } from "../wire/wire.js";
import { listOf } from "../wire/wire.js";
import { withAttachments } from "./attachments.js";
import { noteMessages } from "./changes.js";

const ID_FORMS = { short: /^[a-zA-Z\d]{9}$/, any: /./, usual: /^[\w-]{1,40}$/ };

/** A message from before the last rebase, without the ids, signatures and blank texts of the provider that made it. */
function portable(message: ModelMessage, model: ModelSettings, redacted: boolean): ModelMessage {
  if (message.role !== "assistant") return message;
  // Gemini refuses a turn whose calls have lost their signatures, and only its own API has a way round that.
  const keepsSignatures = isCompatible(model) && factsOf(model).lastingSignatures && !redacted;
  const content = message.content.flatMap(({ providerOptions: options, ...part }) => {
    const isGoogles = options?.google ?? JSON.stringify(options?.openrouter ?? "").includes('"google-');
    if (keepsSignatures && isGoogles) return { ...part, providerOptions: options };
    if (part.type === "reasoning") return isCompatible(model) && !isSigned({ providerOptions: options }) ? part : [];
    if (part.type === "text" && !part.text.trim()) return [];
    const phase = options?.openai?.phase;
    return phase ? { ...part, providerOptions: { openai: { phase } } } : part;
  });
  return { role: "assistant", content };
}

/**
 * Gives a function that sees each message in turn, and replaces the ids that repeat or that the model would refuse.
 * Some servers number each reply's calls from nought. A new id depends only on what came before, so the prefix holds.
 */
function idFixer(model: ModelSettings): (message: ModelMessage, foreign: boolean) => ModelMessage {
  const form = ID_FORMS[factsOf(model).toolIds ?? "usual"];
  const used = new Set<string>();
  let unanswered: { stored: string; sent: string }[] = [];

  function idFor(type: string, stored: string, foreign: boolean): string {
    if (type !== "tool-call") {
      const at = unanswered.findIndex((call) => call.stored === stored);
      return at < 0 ? stored : (unanswered.splice(at, 1)[0]?.sent ?? stored);
    }
    const fits = stored && !used.has(stored) && (!foreign || form.test(stored));
    // Every provider takes nine letters and digits.
    const sent = fits ? stored : sha256(`${used.size} ${stored}`).slice(0, 9);
    used.add(sent);
    unanswered.push({ stored, sent });
    return sent;
  }

  return (message, foreign) => {
    if (message.role !== "assistant" && message.role !== "tool") return message;
    if (message.role === "assistant") unanswered = [];
    const content = message.content.map((part) =>
      "toolCallId" in part ? { ...part, toolCallId: idFor(part.type, part.toolCallId, foreign) } : part,
    );
    // OpenRouter ties a signature to its call by the call's id.
    const renamed = (detail: Json): Json => ({
      ...detail,
      id: unanswered.find(({ stored }) => stored === detail.id)?.sent ?? detail.id,
    });
    const tied = content.map((part) => {
      const details = part.providerOptions?.openrouter?.reasoning_details;
      return details
        ? merge(part, { providerOptions: { openrouter: { reasoning_details: listOf(details).map(renamed) } } })
        : part;
    });
    return { ...message, content: tied } as ModelMessage;
  };
}

/** An assistant's message with its reasoning in the form that a server of Chat Completions wants. */
export function withReasoningFields(message: ModelMessage, model: ModelSettings): ModelMessage {
  if (message.role !== "assistant" || !isCompatible(model)) return message;
  const { reasoningContent } = factsOf(model);
  const reasoning = message.content.filter((part) => part.type === "reasoning");
  const details = model.sdk
    ? undefined
    : reasoning.find(({ providerOptions }) => providerOptions?.openrouter)?.providerOptions?.openrouter;
  const drops = details || reasoningContent === "refused";
  const missing = reasoningContent === "required" && (drops || !reasoning.some(({ text }) => text));
  const shaped = drops ? { ...message, content: message.content.filter((part) => part.type !== "reasoning") } : message;
  const fields = { ...details, ...(missing && { reasoning_content: "" }) };
  return details || missing ? merge(shaped, { providerOptions: { openaiCompatible: fields } }) : shaped;
}

/** Tool arguments are stored as the model wrote them. This gives undefined where that is not a JSON object. */
export function parseArguments(raw: unknown): Record<string, unknown> | undefined {
  const parsed = typeof raw === "string" ? parseJson(raw.trim() || "{}") : raw;
  return isRecord(parsed) ? parsed : undefined;
}

/** A local server's cache needs the very string that the model wrote. Only Proem's compatible client can send that. */
function withArguments(message: ModelMessage, model: ModelSettings): ModelMessage {
  if (message.role !== "assistant") return message;
  const content = message.content.map((part) => {
    if (part.type !== "tool-call") return part;
    const parsed = parseArguments(part.input);
    return isCompatible(model) && !model.sdk && parsed && String(part.input).trim()
      ? part
      : { ...part, input: parsed ?? {} };
  });
  return { ...message, content };
}

/** A layout's messages as one model takes them. */
export function historyFor(model: ModelSettings, layout: Layout<ModelMessage>): ModelMessage[] {
  const withIds = idFixer(model);
  const slots = layout.slots.map(({ message, stale, ...slot }) => {
    const own = message && stale ? portable(message, model, slot.redacted && !isNothing(layout.deleted)) : message;
    return { ...slot, stale: false, message: own && withIds(own, stale) };
  });
  // Gemini checks the signatures of the calls since the last user message, so another model's must come before one.
  const last = layout.slots.findLastIndex(({ stale }) => stale);
  const caller = slots.slice(0, last).findLast(({ message }) => message?.role === "assistant")?.message;
  const unsigned =
    caller?.role === "assistant" &&
    !caller.content.some(({ providerOptions }) => providerOptions?.openrouter ?? providerOptions?.google);
  const ending = slots[last];
  if (isCompatible(model) && factsOf(model).lastingSignatures && ending?.message?.role === "tool" && unsigned)
    ending.after = [...ending.after, { kind: "update", role: "user", text: "Go on." }];
  const messages = messagesOf({ ...layout, slots }, (note) => noteMessages(model, layout, note));
  return withAttachments(model, messages).map((message) => withReasoningFields(withArguments(message, model), model));
}
