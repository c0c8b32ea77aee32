import * as z from "zod/mini";
import { flag, key, positive, secret, text } from "./keys.js";

const api = key(
  text,
  "`anthropic-messages`, `openai-responses`, `openai-completions`, `google-generative-ai` or `ollama`.",
);

const dollars = z.number();

const model = z.object({
  id: z.string().register(z.globalRegistry, { description: "The id that the provider knows it by." }),
  api,
  reasoning: key(flag, "Whether it can think."),
  input: key(z.array(text), "What it takes: `text`, `image` and `pdf`."),
  contextWindow: key(positive, "Its context window, in tokens."),
  maxTokens: key(positive, "Its longest reply, in tokens."),
  cacheTtlSeconds: key(positive, "How long an unused cache lives, where you know better than Proem."),
  cacheMinTokens: key(positive, "The shortest prefix that it caches, in tokens."),
  followsNotes: key(
    z.enum(["all", "additions", "none"]),
    "The changes that it gets as a note. Any other sends the prompt anew. A new skill does not count among the additions.",
  ),
  efforts: key(
    z.array(z.enum(["minimal", "low", "medium", "high", "xhigh", "max"])),
    "The thinking efforts that it takes.",
  ),
  cost: key(
    z.object({
      input: key(dollars, "Input that is not cached."),
      output: key(dollars, "Output."),
      cacheRead: key(dollars, "Input that is read from the cache."),
      cacheWrite: key(dollars, "Input that is written to it."),
    }),
    "Its prices, in dollars for a million tokens.",
  ),
  compat: key(
    z.object({
      supportsMidConvoSystemMessages: key(flag, "Send updates as system messages, not in the user's turn."),
      supportsMidConvoToolChanges: key(flag, "It takes its API's own form for a change of tools."),
      supportsMidConvoEffort: key(flag, "It takes its API's own form for a change of effort."),
      supportsResponses: key(
        flag,
        "False keeps GPT-5.6 and later on Chat Completions, for a gateway that has no other.",
      ),
      requiresReasoningContentOnAssistantMessages: key(flag, "Every replayed reply needs `reasoning_content`."),
      cacheControlFormat: key(text, "`anthropic` sends Claude's cache marks, as for an alias of Claude on a gateway."),
    }),
    "What the model's API or chat template accepts.",
  ),
});

const provider = z.object({
  baseUrl: key(text, "The API's address."),
  api,
  apiKey: key(secret, "The key, `${VARIABLE}`, or a reference to it."),
  authHeader: key(flag, "Send the key as a bearer token, whatever the API's custom."),
  headers: key(z.record(text, secret), "Further request headers."),
  timeoutSeconds: key(positive, "Sets `params.firstEventSeconds` and `params.idleSeconds` for its models."),
  models: key(z.array(model), "Facts about its models."),
});

export const models = z.object({ providers: key(z.record(text, provider), "Model providers, by id.") });

export const secrets = z.object({
  providers: key(
    z.record(
      text,
      z.object({
        path: key(text, "The file that holds the secrets."),
        mode: key(text, "`json`, or `singleValue` for a file that is one secret. Default: json."),
      }),
    ),
    "Secret files, by id.",
  ),
});
