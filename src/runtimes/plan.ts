import { expandPath, isInside } from "../disk/paths.js";
import { modelRefs } from "../models/resolve.js";
import { sentences } from "../prompt/section.js";
import { localDate, weekdayOf } from "../session/calendar.js";
import { type Decision, decide } from "../session/ledger.js";
import type { Item, RebaseReason, Step } from "../session/record.js";
import type { SessionState } from "../session/state.js";
import { closingItems, toMessages } from "../session/transcript.js";
import { tagged } from "../session/update.js";
import { ProemError } from "../text/notice.js";
import { literal, seal } from "../text/quote.js";
import { READERS, readerOf } from "../workspace/audiences.js";
import type { AgentCore } from "./core.js";
import { type AssembleOptions, type Assembly, assemble } from "./facade.js";
import { checkFacts, sessionKeyOf } from "./facts.js";
import type { TurnFacts } from "./options.js";

/** The facts that describe where a session lives, as against who said what just now. */
const LASTING = [
  "model",
  "harness",
  "mode",
  "channel",
  "capabilities",
  "chat",
  "sender",
  "group",
  "delivery",
  "extraContext",
  "instructions",
  "tools",
  "toolsWithin",
  "window",
  "host",
  "thinking",
  "reasoning",
  "light",
] as const;

const defined = (entries: [string, unknown][]): TurnFacts =>
  Object.fromEntries(entries.filter(([, value]) => value !== undefined));

export const lastingFacts = (facts: TurnFacts): Record<string, unknown> => ({
  ...defined(LASTING.map((key) => [key, facts[key]])),
});

/** A turn's facts, as its session completes them. */
export interface Placed {
  /** What the caller gave or the session handed down. */
  given: TurnFacts;
  /** The same, with the session's own choices of model, thinking and reasoning. */
  facts: TurnFacts;
  /** Session choices that the caller has just overruled. */
  cleared: Step["values"];
}

/** Completes a turn's facts from its session, and refuses a turn that would widen the session. */
export function placeInSession(state: SessionState, request: TurnFacts): Placed {
  checkFacts(request);
  const { values } = state;
  const last = (values.facts ?? {}) as TurnFacts;
  // A heartbeat or wake-up happens wherever the session last was, so it changes nothing in the prompt.
  const inherits = (request.trigger ?? "user") !== "user";
  const given: TurnFacts = {
    ...(inherits && last),
    ...defined(Object.entries(request)),
    session: sessionKeyOf(request),
  };
  const reader = readerOf(given);
  if (values.reader && READERS.indexOf(reader) > READERS.indexOf(values.reader)) {
    throw new ProemError(
      "wider-audience",
      `Session "${given.session}" was written for the ${values.reader}, so a ${reader} cannot join it. Give the ${reader} a session of its own.`,
    );
  }
  const placed: Placed = { given, facts: { ...given }, cleared: {} };
  for (const key of ["model", "thinking", "reasoning"] as const) {
    // A choice made in the session stands until the caller asks for something new.
    if (given[key] !== undefined && given[key] !== last[key]) placed.cleared = { ...placed.cleared, [key]: null };
    else if (values[key]) Object.assign(placed.facts, { [key]: values[key] });
  }
  return placed;
}

/** The prompt for a turn in a session. */
export async function assembleInSession(
  core: AgentCore,
  state: SessionState,
  facts: TurnFacts,
  options: AssembleOptions = {},
): Promise<Assembly> {
  const { setup } = await core.sources();
  const model = facts.model ?? modelRefs(setup.settings.model)[0] ?? state.last?.model;
  return assemble(
    core,
    { ...facts, model: typeof model === "object" ? `${model.provider}/${model.id}` : model },
    {
      messages: () => toMessages(state.items),
      joinsSession: Boolean(state.head) && !state.values.scheduled,
      depth: state.values.parent?.depth,
      ...options,
    },
  );
}

/** What travels with the person's words and stays in the history: the date, the sender, and waiting events. */
export function turnContext(
  state: SessionState,
  { setup, hookText }: Assembly,
  facts: TurnFacts,
  now: number,
): { text: string; date: string } {
  const { values } = state;
  const date = localDate(now, setup.settings.userTimezone);
  const { senderName, senderId, messageId } = facts;
  const about = sentences(
    date !== values.date && `Today is ${weekdayOf(date)}, ${date}.`,
    (senderName || senderId) &&
      `The sender is ${[senderName && literal(senderName), senderId && `id ${literal(senderId)}`].filter(Boolean).join(", ")}.`,
    facts.chat === "group" && facts.sender && `This is ${facts.sender === "owner" ? "" : "not "}the owner.`,
    messageId && `The message id is ${literal(messageId)}.`,
  );
  const events = (values.pending ?? []).map((event) => `Event: ${seal(event)}`);
  const parts = [values.opening, about, ...events, hookText.prependContext, hookText.appendContext].filter(Boolean);
  return { text: parts.length ? tagged("turn_context", parts.join("\n")) : "", date };
}

export interface PlanOptions {
  /** The new messages. The last is the user's, and the notes belong to it. */
  items: Item[];
  /** A rebase that the caller has its own reason for. */
  force?: RebaseReason;
  /** Never put an update in a system message. */
  inUserTurn?: boolean;
  now?: number;
}

export interface Plan {
  decision: Decision;
  /** Opens the turn. Nothing is stored until this is committed. */
  step: Step;
}

/** Decides how the next request follows from the last. Live turns and previews both come through here. */
export function planTurn(
  state: SessionState,
  assembly: Assembly,
  { given, facts, cleared }: Placed,
  options: PlanOptions,
): Plan {
  const { now = Date.now() } = options;
  const { model, setup, notices } = assembly;
  const unreadable = notices.flatMap(({ code, path }) =>
    path && ["unreadable", "not-text", "not-a-file"].includes(code) ? path : [],
  );
  const role =
    model?.systemNotes && !options.inUserTurn && state.values.refusesSystemNotes !== model.ref ? "system" : "user";
  const stranded = role === "user" && state.items.some((item) => item.kind === "update" && item.role === "system");
  const decision = decide(state, {
    blocks: assembly.blocks,
    tools: assembly.toolSpecs,
    model: model ? `${model.ref} on ${model.settings.api}` : "",
    held: ({ source }) =>
      source !== undefined && unreadable.some((path) => isInside(expandPath(source, setup.home), path)),
    withdrawn: assembly.withdrawn,
    now,
    cacheTtlMs: model?.cacheTtlMs,
    force: options.force ?? (stranded ? "model" : undefined),
  });

  const context = turnContext(state, assembly, facts, now);
  const items = [...closingItems(state.items), ...options.items];
  if (decision.kind === "append") items.push({ kind: "update", text: decision.note, role });
  if (context.text) items.push({ kind: "context", text: context.text });
  const lasting = lastingFacts(given);
  const step: Step = {
    turn: facts.trigger ?? "user",
    rebase: decision.kind === "rebase" ? { reason: decision.reason, head: decision.head } : undefined,
    changes: decision.kind === "append" ? decision.changes : undefined,
    items,
    values: {
      ...cleared,
      ...(JSON.stringify(lasting) !== JSON.stringify(state.values.facts) && { facts: lasting }),
      reader: assembly.reader,
      date: context.date,
      scheduled:
        (facts.trigger === "cron" && !state.head) ||
        (facts.trigger !== undefined && facts.trigger !== "user" && state.values.scheduled) ||
        null,
      pending: null,
      opening: null,
      rebase: null,
    },
  };
  return { decision, step };
}
