import type { Block, Prompt } from "../ledger/blocks.js";
import { toPrompt } from "../ledger/blocks.js";
import { requestBody } from "../models/request.js";
import type { Content } from "../session/attachments.js";
import type { TurnFacts } from "../session/facts.js";
import { EMPTY, stateAfter } from "../session/state.js";
import type { Notice } from "../text/notice.js";
import { stated } from "../text/values.js";
import type { Reader } from "../workspace/audiences.js";
import { modelRequest } from "./model-request.js";
import { nextTurnWithin } from "./next-turn.js";
import { driverName, resolveTurn } from "./resolve.js";
import type { Preview, PreviewOptions, Runtime, TurnInput } from "./turn.js";

export const STAND_IN = "(your message)";

export interface PreviewRequest extends TurnFacts {
  /** The user's message. Default: a stand-in. */
  message?: Content;
  /** The API to speak, or its family: `anthropic`, `openai` or `gemini`. Default: the model's own. */
  api?: string;
}

export interface Rendered extends Prompt, Pick<Preview, "layers" | "parameters"> {
  notices: Notice[];
  /** Who the prompt is for. */
  audience: Reader;
  /** The names of the tools that the prompt assumes. */
  tools: string[];
}

/** The next turn of the named session, or the first of a new one. It takes the live path and stores nothing. */
export async function previewTurn(
  runtime: Runtime,
  { api, ...request }: PreviewRequest,
  options: PreviewOptions = {},
): Promise<Preview & { turn: TurnInput }> {
  const { session: key = "" } = request;
  const state = key ? await (await runtime.sessions()).read(key) : EMPTY;
  const turn = resolveTurn(await runtime.sources.current(), { key, state }, request);
  if (!turn.parts) turn.message ||= STAND_IN;
  turn.nextWithinMs = await nextTurnWithin(runtime, turn);
  turn.staysUp = runtime.pauses.warmers > 0;
  const driver = await runtime.driver(driverName(turn.facts, turn.sources.setup));
  return { ...(await driver.preview(turn, { api, ...options })), turn };
}

/** All the prompt text that a turn would send: the session's system text, then each update to it. */
export async function renderTurn(runtime: Runtime, request: PreviewRequest): Promise<Rendered> {
  const { assembly, step, layers, parameters, turn } = await previewTurn(runtime, request);
  const { head, items } = stateAfter(turn.session.state, step);
  const updates = items
    .filter((item) => item.kind === "update")
    .map(
      ({ text }, index): Block => ({
        id: `update:${index + 1}`,
        kind: "update",
        section: "updates",
        placement: "dynamic",
        text,
      }),
    );
  const prompt = toPrompt([...(head?.blocks ?? []), ...updates]);
  const tools = assembly.toolset.specs.map(({ name }) => name);
  return {
    ...prompt,
    notices: assembly.report.notices,
    audience: assembly.access.reader,
    tools,
    ...stated({ layers, parameters }),
  };
}

/** The exact body that Proem's own loop would send for the turn. */
export async function renderRequest(
  runtime: Runtime,
  request: PreviewRequest,
): Promise<{ body: string; notices: Notice[] }> {
  const { settings } = (await runtime.sources.current()).setup;
  // The shape of a body can be shown before any model is chosen.
  const model = request.model ?? (request.api && !request.session && !settings.model ? "unset/MODEL" : undefined);
  const preview = await previewTurn(runtime, { ...request, harness: "embedded", model });
  return { body: await requestBody(modelRequest(preview)), notices: preview.assembly.report.notices };
}
