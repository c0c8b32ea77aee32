import type { JSONObject, SharedV3ProviderOptions } from "@ai-sdk/provider";
import type { Prompt } from "../ledger/blocks.js";
import { merge } from "../text/values.js";
import type { ModelMessage } from "./ai-sdk.js";
import { wireOfApi } from "./detect.js";
import { withMarks } from "./marks.js";
import type { ModelSettings } from "./model.js";
import { cacheStyle, isCompatible, isLong } from "./model.js";
import type { Json, WireMessage } from "./wire.js";
import { listOf } from "./wire.js";

/** The two halves of the system text. */
export type SystemText = Omit<Prompt, "blocks">;

export const BREAKPOINT = { mode: "explicit" };

/** The fields of a body that steer a cache which takes no marks. `key` is the same for all requests with one head. */
export function cacheFields(model: ModelSettings, key: string): JSONObject {
  const style = cacheStyle(model);
  const routing = model.api === "openrouter" ? { session_id: key } : {};
  if (!style || style === "marks") return routing;
  // Without this, such a model goes on writing its cache, and charges for that.
  if (model.cacheRetention === "none") return style === "breakpoints" ? { prompt_cache_options: BREAKPOINT } : {};
  const lifetime =
    style === "breakpoints" ? { prompt_cache_options: { ttl: "12h" } } : { prompt_cache_retention: "24h" };
  return { prompt_cache_key: key, ...(isLong(model) && lifetime) };
}

/** How one kind of message takes a mark, and a breakpoint. */
interface Marker<M> {
  mark(message: M, mark: { type: string; ttl?: "1h" }): M;
  breakpoint(text: string): M;
}

function promptFor<M extends WireMessage>(
  model: ModelSettings,
  system: SystemText,
  history: M[],
  marker: Marker<M>,
): M[] {
  const say = (content: string): M => ({ role: "system", content }) as M;
  const style = cacheStyle(model);
  const off = model.cacheRetention === "none";
  const [stable = "", ...rest] = [system.stable, system.dynamic].filter(Boolean);
  // Sessions share the stable half only if the cache can end there.
  if (style === "breakpoints" && !off) return [marker.breakpoint(stable), ...rest.map(say), ...history];
  if (style !== "marks") return [say(system.text), ...history];
  const halves = [stable, ...rest].map(say);
  const ttl = isLong(model) ? "1h" : undefined;
  const mark = (message: M): M => marker.mark(message, { type: "ephemeral", ...(ttl && { ttl }) });
  return off ? [...halves, ...history] : withMarks(halves, history, ttl, mark);
}

const withLastPart = (message: Exclude<ModelMessage, { role: "system" }>, fields: object): ModelMessage =>
  ({ ...message, content: [...message.content.slice(0, -1), merge(message.content.at(-1), fields)] }) as ModelMessage;

/** The AI SDK's provider for compatible servers has no marks, but lets a message's content be given whole. */
function markedContent(message: ModelMessage, cache_control: JSONObject): ModelMessage {
  const whole = (text: string): object => ({
    providerOptions: { openaiCompatible: { content: [{ type: "text", text, cache_control }] } },
  });
  if (message.role === "system") return merge(message, whole(message.content));
  const last = message.content.at(-1);
  const output = last?.type === "tool-result" ? last.output : undefined;
  // A result in parts may be sent as parts, such as images, so it is not replaced with a text.
  const result = output && "value" in output && output.type !== "content" ? output.value : undefined;
  const text = last?.type === "text" && message.content.length === 1 ? last.text : result;
  const options =
    text === undefined
      ? { providerOptions: { openaiCompatible: { cache_control } } }
      : whole(typeof text === "string" ? text : JSON.stringify(text));
  return withLastPart(message, options);
}

const sdkMarker = (model: ModelSettings): Marker<ModelMessage> => ({
  mark(message, mark) {
    if (model.api === "bedrock")
      return merge(message, { providerOptions: { bedrock: { cachePoint: { ...mark, type: "default" } } } });
    // OpenRouter's own provider reads Anthropic's form, and has the same name as a compatible one for OpenRouter.
    const options = { providerOptions: { anthropic: { cacheControl: mark } } };
    if (!isCompatible(model)) return merge(message, options);
    // It would copy the mark of a tool's message to each result in it.
    return markedContent(message.role === "tool" ? withLastPart(message, options) : merge(message, options), mark);
  },
  breakpoint(content) {
    const options = { promptCacheBreakpoint: BREAKPOINT };
    return { role: "system", content, providerOptions: { openai: options, azure: options } };
  },
});

const camelCase = (name: string): string => name.replace(/_(\w)/g, (_, letter) => letter.toUpperCase());

/** An AI SDK prompt with all that its route takes in order to cache. `compatible` stands for such a provider's name. */
export function withCaching(
  model: ModelSettings,
  system: SystemText,
  history: ModelMessage[],
  key: string,
): { prompt: ModelMessage[]; providerOptions: SharedV3ProviderOptions } {
  const fields = Object.entries(cacheFields(model, key));
  const options = Object.fromEntries(
    fields.map(([name, value]) => [isCompatible(model) ? name : camelCase(name), value]),
  );
  return {
    prompt: promptFor(model, system, history, sdkMarker(model)),
    providerOptions: fields.length ? { [isCompatible(model) ? "compatible" : "openai"]: options } : {},
  };
}

const textTypeOf = ({ api }: ModelSettings): string => (api === "openai-responses" ? "input_text" : "text");

/** A message in an API's own shape, with more fields on its last part. */
export function withEnding(model: ModelSettings, message: WireMessage, fields: Json): WireMessage {
  const { content } = message;
  const parts = typeof content === "string" ? [{ type: textTypeOf(model), text: content }] : listOf(content);
  return { ...message, content: [...parts.slice(0, -1), { ...parts.at(-1), ...fields }] };
}

/** The same as `withCaching`, for a body in an API's own shape. */
export function cachedBody(model: ModelSettings, system: SystemText, history: WireMessage[], key: string): Json {
  const type = textTypeOf(model);
  const prompt = promptFor(model, system, history, {
    mark: (message, cache_control) => withEnding(model, message, { cache_control }),
    breakpoint: (text) => ({ role: "system", content: [{ type, text, prompt_cache_breakpoint: BREAKPOINT }] }),
  });
  const start = prompt.length - history.length;
  const body = { model: model.id, ...cacheFields(model, key) };
  return wireOfApi(model.api).write(body, { system: prompt.slice(0, start), messages: prompt.slice(start) });
}
