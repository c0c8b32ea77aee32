import * as z from "zod/mini";
import { flag, key, positive, secret, text } from "./keys.js";

const api = key(
  text,
  "`anthropic-messages`, `openai-responses`, `openai-completions`, `google-generative-ai` or `ollama`.",
);

const model = z.object({
  id: z.string().register(z.globalRegistry, { description: "The id that the provider knows it by." }),
  api,
  reasoning: key(flag, "Whether it can think."),
  contextWindow: key(positive, "Its context window, in tokens."),
  maxTokens: key(positive, "Its longest reply, in tokens."),
  cacheTtlSeconds: key(positive, "How long an unused cache lives, where you know better than Proem."),
  compat: key(
    z.object({
      supportsMidConvoSystemMessages: key(flag, "Send updates as system messages, not in the user's turn."),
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
