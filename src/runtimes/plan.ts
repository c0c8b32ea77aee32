import type { Config } from "../config/schema/index.js";
import { expandPath, isInside } from "../disk/paths.js";
import { modelRefs } from "../models/resolve.js";
import { sentences } from "../prompt/section.js";
import { localDate, weekdayOf } from "../session/calendar.js";
import { type Decision, decide, type Fresh } from "../session/ledger.js";
import type { Item, RebaseReason, Step } from "../session/record.js";
import { redactor } from "../session/redact.js";
import type { SessionState } from "../session/state.js";
import { closingItems, toMessages } from "../session/transcript.js";
import { tagged } from "../session/update.js";
import { literal, seal } from "../text/quote.js";
import { readerOf } from "../workspace/audiences.js";
import type { AgentCore } from "./core.js";
import { type AssembleOptions, type Assembly, assemble } from "./facade.js";
import { lastingFacts, surroundingsOf } from "./fact-table.js";
import type { TurnFacts, TurnResult } from "./options.js";
import { personOf, resolveSpeaker } from "./speaker.js";

/** A turn's facts, as its session completes them. */
export interface Placed {
  /** What the caller gave or the session handed down. */
  given: TurnFacts;
  /** The same, with the session's own choices of model, thinking and reasoning. */
  facts: TurnFacts;
  /** Session choices that the caller has just overruled. */
  cleared: Step["values"];
}

/** A heartbeat, wake-up or job happens wherever its session last was. Only a job's own session starts from nothing. */
const isVisit = ({ values }: SessionState, { trigger = "user" }: TurnFacts): boolean =>
  trigger !== "user" && values.facts !== undefined && !(trigger === "cron" && values.scheduled);

/** Completes a turn's facts from its session, and refuses a turn by someone whose session it is not. */
export function placeInSession(config: Config, state: SessionState, request: TurnFacts): Placed {
  const { values } = state;
  const last = surroundingsOf(values.facts);
  const visit = isVisit(state, request);
  const given: TurnFacts = { ...(visit && last), ...resolveSpeaker(config, request, values) };
  const placed: Placed = { given, facts: { ...given }, cleared: {} };
  for (const key of ["model", "thinking", "reasoning"] as const) {
    // A choice made in the session stands until the caller asks for something new. A visit asks for its own turn only.
    const isNew = given[key] !== undefined && given[key] !== last[key];
    if (!isNew && values[key]) Object.assign(placed.facts, { [key]: values[key] });
    if (isNew && !visit) placed.cleared = { ...placed.cleared, [key]: null };
  }
  return placed;
}

/** Stands between a model and its API in a head. */
const ON = " on ";

/** The prompt for a turn in a session. Where nothing names a model, the session goes on with its last. */
export async function assembleInSession(
  core: AgentCore,
  state: SessionState,
  facts: TurnFacts,
  options: AssembleOptions = {},
): Promise<Assembly> {
  const { setup } = await core.sources();
  // A harness's model came with that program's own sign-in, so it is no choice for another.
  const last = state.values.harness ? undefined : state.head?.model.split(ON)[0];
  const model = facts.model ?? modelRefs(setup.settings.model)[0] ?? (last || undefined);
  const assembly = await assemble(
    core,
    { ...facts, model },
    {
      messages: () => toMessages(state.items),
      joinsSession: Boolean(state.head) && !state.values.scheduled,
      depth: state.values.parent?.depth,
      sessionTools: state.head?.tools.map(({ name }) => name),
      ...options,
    },
  );
  const { workspace = setup.workspace } = state.values;
  if (workspace !== setup.workspace && state.items.length) {
    assembly.notices.push({
      level: "warning",
      code: "other-workspace",
      message: `Session "${facts.session}" was last used in ${workspace}, and its history goes on here.`,
      fix: "To keep workspaces apart, give each its own --session, or leave it out.",
    });
  }
  return assembly;
}

/** What travels with the person's words and stays in the history: the date, the sender, and waiting events. */
export function turnContext(
  state: SessionState,
  { setup, hookText }: Assembly,
  facts: TurnFacts,
  now: number,
  deleted = state.deleted,
): { text: string; date: string } {
  const { values } = state;
  const date = localDate(now, setup.settings.userTimezone);
  const { senderName, senderId, messageId } = facts;
  const about = sentences(
    date !== values.date && `Today is ${weekdayOf(date)}, ${date}.`,
    (senderName || senderId) &&
      `The sender is ${[senderName && literal(senderName), senderId && `id ${literal(senderId)}`].filter(Boolean).join(", ")}.`,
    facts.chat === "group" &&
      (facts.trigger ?? "user") === "user" &&
      `This is ${facts.sender === "owner" ? "" : "not "}the owner.`,
    messageId && `The message id is ${literal(messageId)}.`,
  );
  const events = (values.pending ?? []).map((event) => seal(`Event: ${event}`));
  const hooks = [hookText.prependContext, hookText.appendContext].map((text = "") => seal(text));
  // Each has a tag of its own, so that no line of a summary or an event can pass for a fact about the sender.
  const parts = [redactor(deleted)(values.opening), about, ...events, ...hooks].flatMap((part) =>
    part ? tagged("turn_context", part) : [],
  );
  return { text: parts.join("\n"), date };
}

/** Binds a session to the audience of its first turn. */
export const audienceValues = ({ values }: SessionState, facts: TurnFacts): Step["values"] => ({
  reader: readerOf(facts),
  // A session from an earlier release has no person until a turn gives an id.
  ...(!values.person && (!values.reader || personOf(facts).id) && { person: personOf(facts) }),
});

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

/** A decision as a caller is told it. */
export const ledgerOf = (decision: Decision): NonNullable<TurnResult["ledger"]> =>
  decision.kind === "rebase" ? { kind: decision.kind, reason: decision.reason } : { kind: decision.kind };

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
  const fresh: Fresh = {
    blocks: assembly.blocks,
    tools: assembly.toolSpecs,
    model: model ? model.ref + ON + model.settings.api : "",
    held: ({ source }) =>
      source !== undefined && unreadable.some((path) => isInside(expandPath(source, setup.home), path)),
    withdrawn: assembly.withdrawn,
    files: assembly.origins,
    now,
    cacheTtlMs: model?.cacheTtlMs,
    force: options.force,
  };
  const usual = decide(state, fresh);
  const decision = stranded && usual.kind !== "rebase" ? decide(state, { ...fresh, force: "role" }) : usual;

  const rebase =
    decision.kind === "rebase"
      ? { reason: decision.reason, head: decision.head, deleted: decision.deleted }
      : undefined;
  const context = turnContext(state, assembly, facts, now, rebase?.deleted);
  const items = [...closingItems(state.items), ...options.items];
  if (decision.kind === "append") items.push({ kind: "update", text: decision.note, role });
  if (context.text) items.push({ kind: "context", text: context.text });
  const lasting = lastingFacts(given);
  const step: Step = {
    turn: facts.trigger ?? "user",
    rebase,
    quotes: decision.quotes,
    changes: decision.kind === "keep" ? undefined : decision.changes,
    items,
    values: {
      ...cleared,
      ...(!isVisit(state, facts) &&
        JSON.stringify(lasting) !== JSON.stringify(state.values.facts) && { facts: lasting }),
      ...(setup.workspace !== state.values.workspace && { workspace: setup.workspace }),
      ...audienceValues(state, facts),
      date: context.date,
      scheduled:
        (facts.trigger === "cron" && !state.head) ||
        (facts.trigger !== undefined && facts.trigger !== "user" && state.values.scheduled) ||
        null,
      // A harness's thread knows nothing of this turn. A harness that runs the turn sets this again.
      ...(state.values.harness && { harness: null }),
      pending: null,
      opening: null,
      rebase: null,
    },
  };
  return { decision, step };
}
