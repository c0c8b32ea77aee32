import type { AssembleOptions, Assembly } from "../assemble/assemble.js";
import { assemble } from "../assemble/assemble.js";
import { realPathOf } from "../disk/read.js";
import type { LedgerInput } from "../ledger/advance.js";
import { advance } from "../ledger/advance.js";
import { layoutOf } from "../ledger/layout.js";
import { effortOf, nativeChanges } from "../models/changes.js";
import { modelRefs } from "../models/resolve.js";
import { localDate, weekdayOf } from "../session/calendar.js";
import { presentIn } from "../session/checks.js";
import { lastingFacts, zoneOf } from "../session/facts.js";
import type { SessionPatch } from "../session/format.js";
import { bindTo } from "../session/speaker.js";
import { closingItems, messagesOf, userItem } from "../session/transcript.js";
import { sentences } from "../text/join.js";
import { ProemError } from "../text/notice.js";
import { escapeReservedTags, literal } from "../text/quote.js";
import type { ModelMessage } from "../wire/ai-sdk.js";
import { factsOf } from "../wire/model.js";
import { inheritsFacts, overruledChoices } from "./resolve.js";
import type { Plan, TurnInput } from "./turn.js";

/** The prompt for a turn in its session. Where nothing names a model, the session goes on with its last. */
export async function assembleTurn(turn: TurnInput, options: AssembleOptions = {}): Promise<Assembly> {
  const { sources, facts, message } = turn;
  const { key, state } = turn.session;
  const { head, kind } = state;
  const { settings, workspace } = sources.setup;
  const last = head?.model?.id ? `${head.model.provider}/${head.model.id}` : undefined;
  const lastWorkspace = state.latest.workspace ?? workspace;
  const isElsewhere = lastWorkspace !== workspace && realPathOf(lastWorkspace) !== realPathOf(workspace);
  if (isElsewhere && facts.user && (await sources.sessions()).store.shared)
    throw new ProemError(
      "other-audience",
      `Session "${key}" belongs to a user of ${lastWorkspace}. Use another key, or give each project its own store.`,
    );
  const assembly = await assemble(
    sources,
    { ...facts, model: facts.model ?? modelRefs(settings.model)[0] ?? last },
    {
      message,
      messages: () => messagesOf(layoutOf(state)),
      joinsSession: Boolean(head) && kind.type !== "job",
      depth: kind.type === "subagent" ? kind.depth : undefined,
      folders: state.latest.folders,
      sessionTools: head?.tools.map(({ name }) => name),
      ...options,
    },
  );
  if (isElsewhere && state.items.length) {
    assembly.report.notices.push({
      level: "warning",
      code: "other-workspace",
      message: `Session "${key}" was last used in ${state.latest.workspace}, and its history goes on here.`,
      fix: "To keep workspaces apart, give each its own --session, or leave it out.",
    });
  }
  return assembly;
}

/** What travels with the person's words and stays in the history: the date, the sender, and waiting events. */
function turnContext({ facts, session }: TurnInput, { hookContext }: Assembly, date: string | undefined): string[] {
  const { senderName, senderId, messageId, chat, sender, trigger = "user" } = facts;
  const names = [senderName && literal(senderName), senderId && `id ${literal(senderId)}`].filter(Boolean);
  const about = sentences(
    date && `Today is ${weekdayOf(date)}, ${date}.`,
    names.length && `The sender is ${names.join(", ")}.`,
    chat === "group" && trigger === "user" && `This is ${sender === "owner" ? "" : "not "}the owner.`,
    messageId && `The message id is ${literal(messageId)}.`,
  );
  const events = (session.state.inbox.events ?? []).map((event) => `Event: ${event}`);
  return [about, ...[...events, ...hookContext].map(escapeReservedTags)];
}

/** What a session notes of a turn that begins. */
function turnPatch({ session: { state }, given, sources }: TurnInput, date: string): SessionPatch {
  const { trigger = "user" } = given;
  const inherits = inheritsFacts(state, given);
  const lasting = lastingFacts(given);
  const { type } = state.kind;
  return {
    kind:
      trigger === "cron" && !state.head
        ? { type: "job" }
        : trigger === "user" && type === "job"
          ? { type: "chat" }
          : undefined,
    party: bindTo(state, given),
    // A harness's thread knows nothing of this turn. A harness that runs the turn sets this again.
    thread: state.thread && null,
    facts: inherits || JSON.stringify(lasting) === JSON.stringify(state.facts) ? undefined : lasting,
    // A heartbeat's model applies to that turn, and is not saved.
    choices: Object.fromEntries(inherits ? [] : overruledChoices(state, given).map((key) => [key, null])),
    inbox: { events: null, opening: null },
    latest: { date, workspace: sources.setup.workspace },
  };
}

/** Whether a turn's cache can be renewed. Claude takes no such request with a thinking budget. */
export const canWarm = ({ model, inputs }: Assembly): boolean =>
  Boolean(model?.warming && !(factsOf(model.settings).thinksByBudget && (inputs.thinking ?? "off") !== "off"));

export interface PlanOptions extends Partial<LedgerInput<ModelMessage>> {
  /** Tells the date again, to a history or a thread that may not hold it. */
  redate?: boolean;
  /** The caller builds the request. */
  external?: boolean;
}

/**
 * Asks the ledger how the next request follows from the last. Every driver, preview and `prepare` comes through here.
 * With `urgent` it is a later request of a turn, and otherwise it begins one.
 */
export function planTurn(
  turn: TurnInput,
  assembly: Assembly,
  { redate, external, ...options }: PlanOptions = {},
): Plan {
  const { state } = turn.session;
  const { model, prompt, toolset, origins } = assembly;
  const { context, trigger = "user" } = turn.facts;
  const now = Date.now();
  const date = localDate(now, zoneOf(turn.facts, turn.sources.setup.settings));
  const { provider = "", id = "", api = "" } = model?.settings ?? {};
  const { noteRole = model?.systemNotes && state.choices.userNotesFor !== model.ref ? "system" : "user" } = options;
  // A caller that runs its own loop sets its own effort.
  const effort = model && !external ? effortOf(model.settings, assembly.inputs.thinking ?? "off") : undefined;
  const changes = model && noteRole === "system" ? nativeChanges(model.settings, effort) : undefined;
  const opening = !options.urgent && {
    add: [...closingItems(state.items), userItem(turn.parts ?? turn.message)],
    recalled: state.inbox.opening,
    context: turnContext(turn, assembly, redate || date !== state.latest.date ? date : undefined),
  };
  const { decision, entry, layout } = advance(state, {
    head: {
      blocks: prompt.blocks,
      tools: toolset.specs,
      model: model && { provider, id, api },
      effort,
      mutableTools:
        (toolset.specs.length > 0 && ["additions", "all"].includes(changes?.toolFreedom ?? "")) || undefined,
    },
    now,
    cache: model?.cache,
    nextWithinMs: turn.nextWithinMs,
    renews: turn.staysUp && state.kind.type === "chat" && canWarm(assembly),
    follows: model && factsOf(model.settings).follows,
    toolFreedom: "removals",
    ...changes,
    noteRole,
    origins,
    // A turn that nobody asked for leaves the context as it was.
    values: context || trigger === "user" ? presentIn(context) : undefined,
    ...opening,
    ...options,
  });
  const { at: _, ...step } = entry;
  const begun = opening && { turn: trigger, set: turnPatch(turn, date) };
  return { assembly, decision, layout, step: { ...step, ...begun } };
}
