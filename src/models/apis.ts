import { ProemError } from "../text/notice.js";
import { anthropic } from "./anthropic.js";
import type { Api } from "./api.js";
import { compatible, ollama, openrouter } from "./compatible.js";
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
  openrouter,
};

export function apiNamed(name: string): Api {
  const api = Object.hasOwn(APIS, name) && APIS[name];
  if (api) return api;
  throw new ProemError(
    "unknown-api",
    `Proem does not speak the API "${name}". Use one of: ${Object.keys(APIS).join(", ")}.`,
  );
}
