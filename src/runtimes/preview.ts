import { requestBody } from "../models/request.js";
import { type Block, type Prompt, toPrompt } from "../prompt/blocks.js";
import type { Head } from "../session/record.js";
import { stamped } from "../session/sessions.js";
import { apply, EMPTY, type SessionState } from "../session/state.js";
import { userItem } from "../session/transcript.js";
import type { Notice } from "../text/notice.js";
import type { AgentCore } from "./core.js";
import type { Assembly } from "./facade.js";
import type { TurnRequest } from "./options.js";
import { assembleInSession, type Plan, placeInSession, planTurn } from "./plan.js";
import { harnessOf, messageFor } from "./run.js";

export interface PreviewRequest extends Omit<TurnRequest, "onEvent" | "signal" | "approve"> {
  /** The API to speak, or its family: `anthropic`, `openai` or `gemini`. Default: the model's own. */
  api?: string;
}

export interface PreviewedTurn extends Plan {
  assembly: Assembly;
  /** The session before the turn, and as the model would get it. */
  before: SessionState;
  after: SessionState;
}

/** The next turn of the named session, or the first of a new one. It takes the live path and stores nothing. */
export async function previewTurn(core: AgentCore, { api, ...request }: PreviewRequest): Promise<PreviewedTurn> {
  const before = request.session ? await (await core.sessions()).read(request.session) : EMPTY;
  const { setup } = await core.sources();
  const placed = placeInSession(setup.config, before, request);
  const harness = harnessOf(placed.facts, setup);
  if (harness !== "embedded" && !api)
    return (await import("./harness/preview.js")).previewHarness(core, request, harness);
  const message = messageFor(request, setup) || "(your message)";
  const assembly = await assembleInSession(core, before, placed.facts, { message, api });
  const plan = planTurn(before, assembly, placed, { items: [userItem(message)] });
  return { ...plan, assembly, before, after: apply(before, stamped(plan.step)) };
}

/** The exact body that Proem's own loop would send for the turn. */
export async function previewRequest(
  core: AgentCore,
  request: PreviewRequest,
): Promise<{ body: string; notices: Notice[] }> {
  const { settings: own } = (await core.sources()).setup;
  // The shape of a body can be shown before any model is chosen.
  const unnamed = request.api && !request.session && !own.model ? "unset/MODEL" : undefined;
  const { assembly, after } = await previewTurn(core, {
    ...request,
    harness: "embedded",
    model: request.model ?? unnamed,
  });
  const { settings } = (await import("./exchange.js")).requireModel(assembly);
  const body = await requestBody({
    model: settings,
    thinking: assembly.inputs.thinking ?? "off",
    head: after.head as Head,
    items: after.items,
  });
  return { body, notices: assembly.notices };
}

/** All the prompt text that a turn would send: the session's system text, then each update to it. */
export function promptSent({ after, assembly }: PreviewedTurn): Prompt & { notices: Notice[]; tools: string[] } {
  const updates = after.items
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
  const prompt = toPrompt([...(after.head?.blocks ?? []), ...updates]);
  return { ...prompt, notices: assembly.notices, tools: assembly.toolSpecs.map(({ name }) => name) };
}

export const renderTurn = async (core: AgentCore, request: PreviewRequest): Promise<ReturnType<typeof promptSent>> =>
  promptSent(await previewTurn(core, request));
