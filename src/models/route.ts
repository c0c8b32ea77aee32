import type { LanguageModelV3 } from "@ai-sdk/provider";
import type { ModelSettings } from "../wire/model.js";
import type { Connection } from "./api.js";
import { connect } from "./apis.js";
import type { Limits } from "./limits.js";
import type { LanguageModel } from "./sdk.js";
/** A model as it can be called: through a connection of Proem's, or as the caller's own object. */
export interface ModelRoute {
  via: Connection | LanguageModel;
  limits: Limits;
}

/** Node's `fetch` gives up after five silent minutes. This turns that off, and keeps any proxy that the program has set. */
const patient = {
  dispatch: (options: object, handler: unknown): unknown =>
    Reflect.get(globalThis, Symbol.for("undici.globalDispatcher.1")).dispatch(
      { ...options, headersTimeout: 0, bodyTimeout: 0 },
      handler,
    ),
};

/** The client for a route. `onBody` gets each body that a connection of Proem's sends. */
export async function clientFor(
  model: ModelSettings,
  via: ModelRoute["via"],
  onBody?: (body: string) => void,
): Promise<{ client: Awaited<ReturnType<typeof connect>>; connection?: Connection }> {
  if ("doStream" in via) return { client: via as LanguageModelV3 };
  const recording: typeof fetch = (url, init) => {
    onBody?.(String(init?.body));
    // A redirect would take the key, and the prompt, to an address that nobody chose.
    const own = { ...init, redirect: "manual" as const };
    return via.fetch ? via.fetch(url, own) : fetch(url, { ...own, dispatcher: patient as never });
  };
  return { client: await connect(model, { ...via, fetch: recording }), connection: via };
}
