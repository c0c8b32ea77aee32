import type { ModelId } from "../ledger/types.js";
import type { Notice } from "../text/notice.js";
import type { ModelSettings } from "../wire/model.js";
import { cacheStyle, factsOf } from "../wire/model.js";

export const unlisted = ({ provider, id }: ModelId, window?: number): Notice => ({
  level: "info",
  code: "unknown-model",
  message: `Proem's catalogue does not list ${provider}/${id}, so ${window ? `it assumes a window of ${window} tokens` : "its window is unknown"}.`,
  fix: `Give its contextWindow under models.providers.${provider}.models.`,
});

/** What a model cannot do on the route that it has been given. */
export function routeNotices(model: ModelSettings): Notice[] {
  const { id, api, sdk, cacheRetention } = model;
  const { cache, toolsNeedResponses } = factsOf(model);
  if (cache === "marks" && !cacheStyle(model) && cacheRetention !== "none") {
    const message = `${id} caches only up to marks, and Proem knows no way to send them through ${sdk ?? api}.`;
    const fix = sdk
      ? "Use @ai-sdk/openai-compatible, or @ai-sdk/anthropic under its usual name."
      : "Set the provider's api to anthropic-messages or openai-completions.";
    return [{ level: "warning", code: "no-cache-marks", message, fix }];
  }
  if (!toolsNeedResponses || api !== "openai-chat") return [];
  return [
    {
      level: "warning",
      code: "tools-need-responses",
      message: `${id} takes no tools over Chat Completions.`,
      fix: "Use the Responses API.",
    },
  ];
}
