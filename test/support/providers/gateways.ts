// LiteLLM and OpenRouter, which pass a Chat Completions request on to the model's own vendor.
import { callIdRules } from "./anthropic.js";
import { cacheByPrefix } from "./cache.js";
import { callRules, chat, countsWithWrites, idLengthRules } from "./chat.js";
import { claude, claudeCache, markRules } from "./claude.js";
import { gemini, geminiCache, MISSING_SIGNATURE, skipsCheck } from "./gemini.js";
import { gpt, gptCache } from "./gpt.js";
import { MINUTE } from "./prompt.js";

function* upstreamRules(call, blocks) {
  if (claude(call.model)) {
    yield* markRules(blocks, call.body.cache_control);
    yield* callIdRules(blocks);
  }
  if (gpt(call.model)) yield* idLengthRules(call);
  yield* callRules(call);
}

function usage(call, blocks) {
  const { body, model, store } = call;
  if (claude(model)) return claudeCache(store(), blocks, body.cache_control, model);
  if (gpt(model)) return gptCache(call, blocks, body.reasoning?.effort ?? body.reasoning_effort);
  return gemini(model) ? geminiCache(call, blocks) : cacheByPrefix(store(), blocks, { lifetime: 5 * MINUTE });
}

export const litellm = {
  ...chat,
  rules: upstreamRules,
  usage,
  error: ({ message, status }) => ({
    error: { message: `litellm.BadRequestError: ${message}`, type: null, param: null, code: String(status) },
  }),
  counts: ({ cached, written }) => ({
    prompt_tokens_details: { cached_tokens: cached, cache_creation_tokens: written },
    cache_read_input_tokens: cached,
    cache_creation_input_tokens: written,
  }),
};

const UPSTREAMS = [
  { serves: claude, name: "Anthropic", format: "anthropic-claude-v1" },
  { serves: gemini, name: "Google AI Studio", format: "google-gemini-v1" },
  { serves: gpt, name: "OpenAI", format: "openai-responses-v1" },
  { serves: () => true, name: "Other", format: "unknown" },
];
const upstreamOf = (model) => UPSTREAMS.find(({ serves }) => serves(model));

const PRESERVE = "Gemini models require OpenRouter reasoning details to be preserved in each request. Upstream error:";

function* detailRules({ body: { messages }, model, issued }) {
  const { format } = upstreamOf(model);
  const turnStart = messages.findLastIndex(({ role }) => role === "user");
  for (const [index, { reasoning_details, tool_calls }] of messages.entries()) {
    // Another vendor's details are not passed on.
    const details = (reasoning_details ?? []).filter((detail) => detail.format === format);
    const sealed = details.filter(({ type }) => type === "reasoning.encrypted");
    const altered = (record, text) => !record || (record.text !== undefined && record.text !== text);
    if (claude(model) && details.some(({ signature, text }) => altered(issued(format, signature), text ?? ""))) {
      yield `messages.${index}.content.0: Invalid \`signature\` in \`thinking\` block`;
    }
    if (gpt(model) && sealed.some(({ data }) => !issued(format, data))) {
      yield "The encrypted content could not be verified.";
    }
    if (!gemini(model)?.needsSignatures) continue;
    const text = details.map((detail) => detail.text ?? "").join("");
    const signed = sealed.filter(({ data }) => !skipsCheck(data));
    if (signed.some(({ data }) => altered(issued(format, data), text)))
      yield `${PRESERVE} Corrupted thought signature.`;
    // The id ties a signature to its call.
    if (index > turnStart && tool_calls?.length && !sealed.some(({ id }) => id === tool_calls[0].id)) {
      yield `${PRESERVE} ${MISSING_SIGNATURE}`;
    }
  }
}

/** The whole entries of `reasoning_details`, which a stream gives in pieces. */
function detailsFor({ model, sign }, { reasoning: text = "", calls }) {
  const { format } = upstreamOf(model);
  const plain = text ? [{ type: "reasoning.text", text }] : [];
  const sealed = (id) => ({ type: "reasoning.encrypted", id, data: sign(format, { text }) });
  let details = plain;
  if (text && claude(model)) details = [{ ...plain[0], signature: sign(format, { text }) }];
  if (text && gpt(model)) details = [{ type: "reasoning.summary", summary: text }, sealed("rs_1")];
  if (calls.length && gemini(model)?.needsSignatures) details = [...plain, sealed(calls[0].id)];
  return details.map((detail, index) => ({ ...detail, format, index }));
}

export const openrouter = {
  ...chat,
  *rules(call, blocks) {
    if (call.body.session_id?.length > 256) yield { message: "session_id: Too big, at most 256 characters", own: true };
    yield* upstreamRules(call, blocks);
    yield* detailRules(call);
  },
  usage,
  error({ message, status, own }, { model }) {
    if (own) return { error: { message, code: status } };
    const raw = JSON.stringify({ error: { type: "invalid_request_error", message } });
    const metadata = { raw, provider_name: upstreamOf(model).name };
    return { error: { message: "Provider returned error", code: status, metadata } };
  },
  counts: countsWithWrites,
  alwaysCounts: true,
  reasoningField: "reasoning",
  reply: (call, _, reply) => ({ details: detailsFor(call, reply) }),
};
