import { ProemError } from "../text/notice.js";
import type { ModelSettings } from "../wire/model.js";
import { anthropic, bedrock } from "./anthropic.js";
import type { Api, Connection } from "./api.js";
import { compatible } from "./compatible.js";
import { google } from "./google.js";
import { ollama } from "./ollama.js";
import { openaiChat, openaiResponses } from "./openai.js";

/** By the name that config gives in `api`. */
export const APIS: Record<string, Api> = {
  "anthropic-messages": anthropic,
  "openai-responses": openaiResponses,
  "openai-chat": openaiChat,
  "openai-completions": compatible,
  "google-generative-ai": google,
  ollama,
  openrouter: compatible,
};

/** Short names for families of APIs. A model whose own API is in the family keeps it, and any other gets the first. */
const FAMILIES: Record<string, string[]> = {
  anthropic: ["anthropic-messages"],
  openai: ["openai-completions", "openai-responses", "openai-chat", "ollama", "openrouter"],
  gemini: ["google-generative-ai"],
};

/** The names in which a request's body can be asked for. */
export const FORMATS = [...Object.keys(FAMILIES), ...Object.keys(APIS)];

export function apiForFormat(format: string, own: string): string {
  const family = (Object.hasOwn(FAMILIES, format) && FAMILIES[format]) || [format];
  return family.includes(own) ? own : (family[0] ?? format);
}

const unknownApi = (name: string): ProemError =>
  new ProemError("unknown-api", `Proem does not speak the API "${name}". Use one of: ${Object.keys(APIS).join(", ")}.`);

/** Of a caller's own model, Proem may know nothing. */
const OTHER: Api = { options: () => ({}) };

export function apiOf({ api, sdk }: ModelSettings): Api {
  if (Object.hasOwn(APIS, api)) return APIS[api] as Api;
  if (!sdk) throw unknownApi(api);
  return api === "bedrock" ? bedrock : OTHER;
}

export function connect(model: ModelSettings, connection: Connection): ReturnType<NonNullable<Api["connect"]>> {
  const api = apiOf(model);
  if (!api.connect) throw unknownApi(model.api);
  return api.connect(model, connection);
}
