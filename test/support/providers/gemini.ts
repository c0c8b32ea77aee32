// Google's generateContent API.
import { cacheByPrefix } from "./cache.js";
import { blockOf, MINUTE, tokensOf } from "./prompt.js";

function levelsOf(id, version) {
  if (version < 3) return [];
  if (version === 3 && id.includes("pro")) return ["low", "high"];
  const minimal = id.includes("flash") && (version < 3.7 || id.includes("lite"));
  return [...(minimal ? ["minimal"] : []), "low", "medium", "high", ...(/hydrogen|neon/.test(id) ? ["xhigh"] : [])];
}

/** The facts of a model, or undefined if it is not a Gemini with a version in its name. */
export function gemini(id) {
  const version = Number(/gemini-(\d+(?:\.\d+)?)/.exec(id)?.[1]);
  if (!version) return;
  return {
    levels: levelsOf(id, version),
    alwaysThinks: id.includes("pro"),
    needsSignatures: version >= 3,
    minimum: version < 3 ? 2048 : 4096,
    window: 1_048_576,
    maxOutput: /argon|carbon/.test(id) ? 32_768 : 65_536,
  };
}

const SKIP_VALUES = ["skip_thought_signature_validator", "context_engineering_is_the_way_to_go"];
/** Whether this is a value that Google documents for calls which Gemini did not make. */
export const skipsCheck = (signature) => SKIP_VALUES.some((value) => [value, btoa(value)].includes(signature));

export const MISSING_SIGNATURE = "Function call is missing a thought_signature in functionCall parts.";

export const geminiCache = ({ model, store }, blocks) =>
  cacheByPrefix(store(), blocks, { minimum: gemini(model)?.minimum ?? 4096, lifetime: 5 * MINUTE });

function* settingRules({ body }, facts) {
  const { maxOutputTokens, thinkingConfig: { thinkingLevel, thinkingBudget } = {} } = body.generationConfig ?? {};
  if (body.cachedContent && (body.systemInstruction || body.tools || body.toolConfig)) {
    yield "CachedContent can not be used with GenerateContent request setting system_instruction, tools or tool_config.";
  }
  if (thinkingLevel && thinkingBudget !== undefined)
    yield "You can only set only one of thinking budget and thinking level.";
  if (!facts) return;
  if (thinkingLevel && !facts.levels.includes(thinkingLevel.toLowerCase())) {
    yield `Thinking level ${thinkingLevel.toUpperCase()} is not supported for this model.`;
  }
  if (thinkingBudget === 0 && facts.alwaysThinks) yield "Budget 0 is invalid. This model only works in thinking mode.";
  if (maxOutputTokens > facts.maxOutput) {
    yield `Unable to submit request because it has a maxOutputTokens value of ${maxOutputTokens} but the supported range is from 1 (inclusive) to ${facts.maxOutput + 1} (exclusive).`;
  }
}

function* contentRules({ body: { contents }, issued }, facts) {
  const having = (field, content) => content?.parts?.filter((part) => part[field]) ?? [];
  // Only the turn in progress must have its signatures.
  const turnStart = contents.findLastIndex((content) => content.role !== "model" && having("text", content).length);
  for (const [index, content] of contents.entries()) {
    if (!["user", "model"].includes(content.role ?? "user")) yield "Please use a valid role: user, model.";
    if (!content.parts?.length)
      yield `* GenerateContentRequest.contents[${index}].parts: contents.parts must not be empty.`;
    const calls = having("functionCall", content);
    if (calls.length && having("functionResponse", contents[index + 1]).length !== calls.length) {
      yield "Please ensure that the number of function response parts is equal to the number of function call parts of the function call turn.";
    }
    if (having("functionResponse", content).length && !having("functionCall", contents[index - 1]).length) {
      yield "Please ensure that function response turn comes immediately after a function call turn.";
    }
    for (const { thoughtSignature } of having("thoughtSignature", content)) {
      if (!skipsCheck(thoughtSignature) && !issued("gemini", thoughtSignature)) yield "Corrupted thought signature.";
    }
    if (facts?.needsSignatures && index > turnStart && calls.length && !calls[0].thoughtSignature) {
      yield `${MISSING_SIGNATURE} Additional data, function call \`default_api:${calls[0].functionCall.name}\` , position ${index + 1}.`;
    }
  }
}

export const google = {
  blocks: ({ body }) => [
    ...(body.tools ?? []).map((tool) => blockOf("tools", tool)),
    ...(body.systemInstruction?.parts ?? []).map((part) => blockOf("system", part)),
    ...body.contents.flatMap(({ role, parts = [] }) => parts.map((part) => blockOf(role, part))),
  ],
  *rules(call, blocks) {
    const [facts, tokens] = [gemini(call.model), tokensOf(blocks)];
    yield* settingRules(call, facts);
    yield* contentRules(call, facts);
    if (tokens > facts?.window) {
      yield `The input token count (${tokens}) exceeds the maximum number of tokens allowed (${facts.window}).`;
    }
  },
  error: ({ message, status }) => ({ error: { code: status, message, status: "INVALID_ARGUMENT" } }),
  usage: geminiCache,
  reply: ({ body, sign }, _, { calls, reasoning }) => ({
    signature: calls.length ? sign("gemini") : undefined,
    reasoning: body.generationConfig?.thinkingConfig?.includeThoughts ? reasoning : "",
  }),
};
