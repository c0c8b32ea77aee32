// What each OpenAI model takes, and the rules that its two APIs share.
import { cacheAtMarks, cacheByPrefix } from "./cache.js";
import { HOUR, MINUTE, setting, tokensOf } from "./prompt.js";

function effortsOf(id, version) {
  if (version < 5) return id.startsWith("o") ? ["low", "medium", "high"] : [];
  if (id.includes("-pro")) return version < 5.2 ? ["high"] : ["medium", "high", "xhigh"];
  const alwaysThinks = /astra|cyber/.test(id) || (id.includes("sol") && version >= 6.1);
  const lowest = version === 5 ? (id.includes("codex") ? [] : ["minimal"]) : alwaysThinks ? [] : ["none"];
  const highest = [
    ...(version >= 5.2 || id.includes("codex-max") ? ["xhigh"] : []),
    ...(version >= 5.6 ? ["max"] : []),
  ];
  return [...lowest, "low", "medium", "high", ...highest];
}

/** The facts of a model, or undefined if it is not one that OpenAI serves. */
export function gpt(name) {
  const [, id, number = 0] = /^(?:openai\/)?(gpt-(\d+(?:\.\d+)?).*|o\d.*)/.exec(name) ?? [];
  if (!id) return;
  const version = Number(number);
  const [window, maxOutput] = !version
    ? [200_000, 100_000]
    : version < 4.1
      ? [128_000, 16_384]
      : version < 5
        ? [1_047_576, 32_768]
        : [version < 5.4 ? 400_000 : 1_050_000, 128_000];
  const keepsADay = version > 5 || (version >= 4.1 && !/mini|nano/.test(id));
  const retentions = [...(version < 5.5 ? ["in_memory"] : []), ...(keepsADay ? ["24h"] : [])];
  const usualEffort = version >= 5.1 && version < 5.5 ? "none" : "medium";
  return { version, window, maxOutput, retentions, usualEffort, efforts: effortsOf(id, version) };
}

export const openaiError = ({ message, param = null, code = null }) => ({
  error: { message, type: "invalid_request_error", param, code },
});

export const unsupported = (param) => ({
  message: `${param} is not supported on this model`,
  param,
  code: "invalid_parameter",
});

export const unknown = (param) => ({ message: `Unknown parameter: '${param}'.`, param, code: "unknown_parameter" });

const badValue = (param, value, values) => ({
  message: `Unsupported value: '${param}' does not support '${value}' with this model. Supported values are: ${values.map((one) => `'${one}'`).join(", ")}.`,
  param,
  code: "unsupported_value",
});

export function* lengthRule(param, value, most) {
  if (!(value?.length > most)) return;
  const message = `Invalid '${param}': string too long. Expected a string with maximum length ${most}, but got a string with length ${value.length} instead.`;
  yield { message, param, code: "string_above_max_length" };
}

export function* effortRule(facts, param, effort) {
  if (!effort || facts.efforts.includes(effort)) return;
  yield facts.efforts.length
    ? badValue(param, effort, facts.efforts)
    : { message: `Unsupported parameter: '${param}' is not supported with this model.`, param };
}

/** `effort` and `limit` are the API's own [name, value] for each, and `lifetimes` the ones that it takes. */
export function* gptRules({ body, model }, blocks, { effort, limit, lifetimes }) {
  const facts = gpt(model);
  const { prompt_cache_retention: retention, prompt_cache_options: options } = body;
  for (const name of ["cache_control", "session_id"]) if (name in body) yield unknown(name);
  yield* effortRule(facts, ...effort);
  if (limit[1] > facts.maxOutput) {
    const message = `${limit[0]} is too large: ${limit[1]}. This model supports at most ${facts.maxOutput} completion tokens, whereas you provided ${limit[1]}.`;
    yield { message, param: limit[0], code: "invalid_value" };
  }
  if (facts.efforts.length && (effort[1] ?? facts.usualEffort) !== "none" && (body.temperature ?? 1) !== 1) {
    yield badValue("temperature", body.temperature, [1]);
  }
  yield* lengthRule("prompt_cache_key", body.prompt_cache_key, 64);
  if (retention && !facts.retentions.includes(retention)) yield unsupported("prompt_cache_retention");
  if (options && facts.version < 5.6) yield unsupported("prompt_cache_options");
  if (options?.ttl && !lifetimes.includes(options.ttl))
    yield badValue("prompt_cache_options.ttl", options.ttl, lifetimes);
  if (options?.mode && !["implicit", "explicit"].includes(options.mode)) {
    yield badValue("prompt_cache_options.mode", options.mode, ["implicit", "explicit"]);
  }
  for (const { breakpoint, path, takesBreakpoint } of blocks) {
    if (!breakpoint) continue;
    const param = `${path}.prompt_cache_breakpoint`;
    if (facts.version < 5.6) yield unsupported("prompt_cache_breakpoint");
    if (!takesBreakpoint) yield unknown(param);
    if (breakpoint.mode !== "explicit") yield badValue(`${param}.mode`, breakpoint.mode, ["explicit"]);
    if (breakpoint.ttl && !lifetimes.includes(breakpoint.ttl))
      yield badValue(`${param}.ttl`, breakpoint.ttl, lifetimes);
  }
  if (tokensOf(blocks) > facts.window) {
    const message = "Your input exceeds the context window of this model. Please adjust your input and try again.";
    yield { message, code: "context_length_exceeded" };
  }
}

/** A block has `breakpoint` if the request set one there, and `ends` if it is the last of a message. */
export function gptCache({ body, model, store }, prompt, effort) {
  const facts = gpt(model);
  // The key picks the machine, so nothing is shared between keys.
  const entries = store(body.prompt_cache_key);
  const blocks = [setting(effort ?? facts.usualEffort), ...prompt];
  if (facts.version < 5.6) {
    const lifetime = (body.prompt_cache_retention ?? facts.retentions.at(-1)) === "24h" ? 24 * HOUR : 5 * MINUTE;
    return cacheByPrefix(entries, blocks, { minimum: 1024, step: 128, lifetime });
  }
  const { mode = "implicit", ttl } = body.prompt_cache_options ?? {};
  const implicit = mode === "implicit";
  const explicit = blocks.filter(({ breakpoint }) => breakpoint);
  const written = implicit ? [...explicit.slice(-3), blocks.at(-1)] : explicit.slice(-4);
  const lifetimeAt = ({ breakpoint }) => ((breakpoint?.ttl ?? ttl) === "12h" ? 12 * HOUR : 30 * MINUTE);
  return cacheAtMarks(entries, blocks, {
    reads: blocks.filter(({ breakpoint, ends }) => breakpoint || (implicit && ends)).slice(-80),
    writes: written.map((block) => ({ block, lifetime: lifetimeAt(block) })),
    minimum: 1024,
  });
}

/** Notes on the last of a message's blocks that it ends there. */
export function ended(blocks) {
  if (blocks.length) blocks.at(-1).ends = true;
  return blocks;
}
