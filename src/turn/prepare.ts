import type { Assembly } from "../assemble/assemble.js";
import type { Sources } from "../assemble/sources.js";
import { sha256 } from "../disk/hash.js";
import { align } from "../ledger/align.js";
import type { ToolFreedom } from "../ledger/tools.js";
import { valueNotes } from "../ledger/values.js";
import type { Model } from "../models/resolve.js";
import { hasPromptHooks } from "../plugins/extensions.js";
import { localDate } from "../session/calendar.js";
import { badFacts, presentIn } from "../session/checks.js";
import { chainHash, runningHashes } from "../session/client-history.js";
import { checkFacts, lastingFacts, zoneOf } from "../session/facts.js";
import type { SessionItem, Step } from "../session/format.js";
import { saysWho } from "../session/speaker.js";
import type { SessionState } from "../session/state.js";
import { EMPTY, forkStep, stateAfter } from "../session/state.js";
import type { Notice } from "../text/notice.js";
import { ProemError } from "../text/notice.js";
import { compare, stated } from "../text/values.js";
import { wireOfApi, wireOfMessages } from "../wire/detect.js";
import { asksLong } from "../wire/marks.js";
import { canonicalText, escapeMessage, proseChars, textOf, writeMessages } from "../wire/messages.js";
import type { Json, Wire, WireMessage } from "../wire/wire.js";
import { splitSystem } from "../wire/wire.js";
import { allowedFiles } from "../workspace/audiences.js";
import { privateFilesIn } from "../workspace/privacy.js";
import { requireModel, settingsOf } from "./model-request.js";
import { assembleTurn, planTurn } from "./plan.js";
import type { Prepared, PrepareRequest } from "./prepared.js";
import { BODY_APIS, bodyFor, toolSpecOf } from "./prepared.js";
import { resolveTurn } from "./resolve.js";
import type { Plan, Runtime, TurnInput } from "./turn.js";

/** What the middleware knows beyond a call of `prepare`. */
export interface CallerOptions {
  wire?: Wire;
  /** The call as a whole has a mark that asks for a long life. */
  longCache?: boolean;
  /** Several people may be behind the caller. */
  shared?: boolean;
}

/** The caller's messages, the hash of each start of them, and the positions of the person's own. */
interface History {
  messages: readonly WireMessage[];
  hashes: string[];
  turns: number[];
}

const STARTED_AFRESH: Notice = {
  level: "info",
  code: "no-session-key",
  message: "This conversation has no key and is not known as it is now, so its cache starts afresh.",
  fix: "Pass session, and the system text and other facts can change without that.",
};

function assertNothingPrivate({ scan, setup }: Sources): void {
  const names = privateFilesIn(scan(), allowedFiles(setup.settings, ["guest"]));
  if (!names.length) return;
  throw badFacts(
    `The workspace has private files (${names.join(", ")}), and nothing says who is speaking. Write proemMiddleware(agent, { sender: "guest" }) for other people, or { sender: "owner" } if only you use it.`,
  );
}

/** Plans the request that brings a session up to the caller's history. */
function follow(
  turn: TurnInput,
  assembly: Assembly,
  { messages, hashes, turns }: History,
  toolFreedom: ToolFreedom,
): Plan {
  const { state } = turn.session;
  const start = turns.at(-1) ?? 0;
  const turnLength = hashes.length - start;
  const today = localDate(Date.now(), zoneOf(turn.facts, turn.sources.setup.settings));
  const newFrom = (count: number): SessionItem[] => hashes.slice(count).map((hash) => ({ kind: "external", hash }));

  const own = {
    turnLength,
    toolFreedom,
    external: true,
    noteRole: "user" as const,
    historyChars: () => proseChars(messages),
  };

  const whole = align(state.items, hashes);
  // The same question on a later day or with another context is a new one, and its notes are out of date.
  const isCurrent = state.latest.date === today && !valueNotes(state.items, presentIn(turn.facts.context)).length;
  if (whole.keep === undefined && whole.messages > start && (turnLength > 1 || isCurrent)) {
    const facts = lastingFacts(turn.given);
    const changed = JSON.stringify(facts) !== JSON.stringify(state.facts);
    // After a tool's result, a change in the files can wait for the next turn. A change by the caller cannot.
    const urgent = changed || turnLength === 1 ? "changes" : "deletions";
    const plan = planTurn(turn, assembly, { ...own, add: newFrom(whole.messages), urgent });
    return changed ? { ...plan, step: { ...plan.step, set: { facts } } } : plan;
  }

  const { messages: known, keep } = align(state.items, hashes.slice(0, start));
  // Replies to turns that were never prepared here carry reasoning that was signed for some other prefix.
  const missed = turns.some((at) => at >= known && at < start && messages[at + 1]?.role === "assistant");
  // So do the replies that follow an edit.
  const edited = keep !== undefined && messages.slice(known + 1).some(({ role }) => role === "assistant");
  const force = missed || edited ? "history" : undefined;
  const plan = planTurn(turn, assembly, {
    ...own,
    add: newFrom(known),
    keep,
    force,
    redate: keep !== undefined,
  });
  return { ...plan, step: { ...plan.step, set: { ...plan.step.set, kind: { type: "external" } } } };
}

/** Lets a conversation with no key go on from its first turn, which was stored under another. */
function takeOver(first: SessionState, hashes: string[]): Step {
  const { keep } = align(first.items, hashes);
  return forkStep(stateAfter(first, { keep, items: [] }));
}

/** One request of a caller that runs its own loop. Repeating a call gives the same bytes. */
export async function prepare<M extends WireMessage>(
  runtime: Runtime,
  { messages: all, tools = [], api, ...request }: PrepareRequest<M>,
  { wire: known, longCache, shared }: CallerOptions = {},
): Promise<Prepared<M> & { model?: Model; body?: Json; tools: (string | object)[] }> {
  checkFacts(request);
  const { system, messages } = splitSystem<M>(Array.isArray(all) && all.every(Boolean) ? all : []);
  if (api && !BODY_APIS.includes(api))
    throw badFacts(`api is ${JSON.stringify(api)}. Use one of: ${BODY_APIS.join(", ")}.`);
  const wire = known ?? (api ? wireOfApi(api) : wireOfMessages(messages));
  const turns = messages.flatMap((one, index) => (wire.speakerOf(one) === "user" && one.content != null ? index : []));
  const [firstTurn, secondTurn] = turns;
  if (firstTurn === undefined)
    throw new ProemError("no-message", 'messages must be a list that holds a { role: "user", content } message.');
  const hashes = runningHashes(messages, (hash, one) => chainHash(hash, sha256(canonicalText(one)).slice(0, 32)));
  const instructions = [request.instructions ?? [], system.map(textOf)].flat().join("\n\n") || undefined;
  const facts = { ...request, instructions, message: textOf(messages[turns.at(-1) ?? 0] ?? {}) };
  const callerTools = tools.map(toolSpecOf);
  const options = { callerTools, api, longCache: longCache || asksLong([all, tools]), messages: () => messages };
  const [sources, sessions] = [await runtime.sources.current(), await runtime.sessions()];

  runtime.tidy(!request.session);

  // Without a key, all that a session would hold of the caller's is in its key, so nothing can pass between two
  // conversations that read alike. Hooks may know who is asking, so what they say counts too.
  const keyless = request.session ? undefined : resolveTurn(sources, { key: "", state: EMPTY }, facts);
  const early = keyless && (await assembleTurn(keyless, options));
  const keyAt = (turn: number): string => {
    const hooks = hasPromptHooks(sources.extensions) && [early?.prompt.text, early?.hookContext];
    const { user, senderId, account, group } = keyless?.facts ?? {};
    // With an id in the key, what is that person's own can change without reaching anyone else.
    const theirs = (user ?? group?.id ?? (group ? undefined : (senderId ?? account))) && {
      user: user?.id,
      context: undefined,
    };
    const about = [
      { ...keyless?.facts, ...(theirs || {}), model: undefined, thinking: undefined },
      callerTools.toSorted((a, b) => compare(a.name, b.name)),
      sources.setup.workspace,
      hooks,
    ];
    return `conversation:${chainHash(canonicalText({ content: about }), hashes[turn] ?? "")}`;
  };

  return sessions.open(request.session || keyAt(secondTurn ?? firstTurn), async (session) => {
    if (shared && (session.state.party?.reader ?? "owner") === "owner" && !saysWho(request))
      assertNothingPrivate(sources);
    if (early && secondTurn && !session.state.head) {
      const first = await sessions.read(keyAt(firstTurn));
      if (first.head) await session.commit(takeOver(first, hashes.slice(0, firstTurn + 1)));
      else early.report.notices.push(STARTED_AFRESH);
    }
    if (session.state.items.length && session.state.kind.type !== "external") {
      const message = `Session "${session.key}" holds turns that Proem ran itself. Use another session key.`;
      throw new ProemError("bad-session", message);
    }

    // Where Proem hands the tools on, it can put them back in the order that is cached.
    const sendsTools = Boolean(api || known);
    const turn = resolveTurn(sources, session, facts);
    const assembly = early ?? (await assembleTurn(turn, options));
    const { decision, step, layout } = follow(
      turn,
      assembly,
      { messages, hashes, turns },
      sendsTools ? "order" : "none",
    );
    const safe = (message: M): M => (wire.speakerOf(message) === "assistant" ? message : escapeMessage(message));
    const { text, stable, dynamic } = layout.system;
    const sent = writeMessages(wire, layout, (index) => safe(messages[index] as M));
    const prepared = {
      system: text,
      stable,
      dynamic,
      messages: sent,
      ledger: decision,
      notices: assembly.report.notices,
    };
    const places = layout.tools.map(({ name }) => name);
    const ordered = tools.toSorted((a, b) => places.indexOf(toolSpecOf(a).name) - places.indexOf(toolSpecOf(b).name));
    const model = assembly.model && { ...assembly.model, settings: settingsOf(assembly, layout) };
    const body = api && bodyFor(model ?? requireModel(assembly), prepared, ordered);
    if (decision.kind !== "keep" || step.items?.length || step.set) await session.commit(step);
    return { ...prepared, ...stated({ body }), model, tools: ordered };
  });
}
