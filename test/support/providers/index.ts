/**
 * The providers that the loopback model plays. Their rules come from the providers' documents, never from Proem's code.
 *
 * Each has `blocks`, the prompt as its cache sees it; `rules`, which yields refusals, of which only the first is read;
 * `error`, the body for a refusal; `usage`; and maybe `reply`, which signs or hides parts of an answer.
 */
import { anthropic } from "./anthropic.js";
import { openaiChat } from "./chat.js";
import { claude } from "./claude.js";
import { deepseek, moonshot } from "./deepseek.js";
import { litellm, openrouter } from "./gateways.js";
import { google } from "./gemini.js";
import { gpt } from "./gpt.js";
import { local, ollama, ollamaChat } from "./local.js";
import { groq, mistral } from "./mistral.js";
import { responses } from "./responses.js";

export const BY_PATH = { deepseek, moonshot, mistral, groq, openrouter, litellm, ollama: ollamaChat };

const APIS = [
  [/\/messages$/, "anthropic"],
  [/\/responses$/, "responses"],
  [/\/chat\/completions$/, "chat"],
  [/:(streamG|g)enerateContent$/, "gemini"],
  [/\/api\/chat$/, "ollama"],
];

export const apiAt = (path) => APIS.find(([pattern]) => pattern.test(path))?.[1];

function chatVendor(model) {
  if (claude(model)) return model.includes("/") ? openrouter : litellm;
  if (gpt(model)) return model.includes("/") ? openrouter : openaiChat;
  if (/^deepseek-(chat|reasoner|flash|v\d)/.test(model)) return deepseek;
  return model.startsWith("kimi-") ? moonshot : local;
}

export function providerFor({ api, path, model }) {
  const named = BY_PATH[path.split("/")[1]];
  if (api === "chat") return named ?? chatVendor(model);
  return { anthropic, responses, gemini: google, ollama }[api];
}
