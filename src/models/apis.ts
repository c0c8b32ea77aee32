import { ProemError } from "../text/notice.js";
import { anthropic } from "./anthropic.js";
import type { Api } from "./api.js";
import { compatible, ollama } from "./compatible.js";
import { google } from "./google.js";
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

export function apiNamed(name: string): Api {
  const api = Object.hasOwn(APIS, name) && APIS[name];
  if (api) return api;
  throw new ProemError(
    "unknown-api",
    `Proem does not speak the API "${name}". Use one of: ${Object.keys(APIS).join(", ")}.`,
  );
}
