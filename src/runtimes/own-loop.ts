import { sha256 } from "../disk/hash.js";
import type { Model } from "../models/resolve.js";
import { toPrompt } from "../prompt/blocks.js";
import { localDate } from "../session/calendar.js";
import { type Decision, forkStep } from "../session/ledger.js";
import type { Head, Item, Step, ToolSpec } from "../session/record.js";
import { type OpenSession, stamped } from "../session/sessions.js";
import { apply, type SessionState } from "../session/state.js";
import { textOf, toMessages } from "../session/transcript.js";
import { type Notice, ProemError } from "../text/notice.js";
import type { AgentCore } from "./core.js";
import type { Assembly } from "./facade.js";
import { checkFacts, sessionKeyOf } from "./facts.js";
import type { TurnFacts, TurnResult } from "./options.js";
import { fingerprint, isPersonsTurn, isSystem, type Message, sealed, withoutReasoning } from "./own-messages.js";
import { assembleInSession, ledgerOf, type Placed, placeInSession, planTurn } from "./plan.js";

export type { Message };

export interface PrepareRequest<M extends Message> extends Omit<TurnFacts, "tools" | "toolsWithin" | "harness"> {
  /** The whole conversation as the caller keeps it, never as an earlier call returned it. */
  messages: readonly M[];
  /** The caller's own tools, by name or with their schemas. The prompt speaks of these alone. Default: none. */
  tools?: readonly (string | ToolSpec)[];
}

export interface Prepared<M extends Message> {
  /** The system text. It stays the same until a rebase. */
  system: string;
  stable: string;
  dynamic: string;
  /** The caller's messages with Proem's notes in the user turns. Send these, and do not keep them. */
  messages: M[];
  ledger: NonNullable<TurnResult["ledger"]>;
  notices: Notice[];
}

/** The caller's messages by their hashes, and the index of the person's last. Notes belong to that one. */
interface History {
  hashes: string[];
  lastTurn: number;
}

/** Where each of the caller's messages stands among a session's items. */
const positionsIn = ({ items }: SessionState): { index: number; hash: string }[] =>
  items.flatMap((item, index) => (item.kind === "foreign" ? { index, hash: item.sha256 } : []));

/** The step that lets a conversation go on from its first turn, which was stored under another key. */
function takeOver(first: SessionState, firstTurn: number): Step {
  if (!first.head) return {};
  return {
    ...forkStep(first),
    items: first.items.slice(0, positionsIn(first)[firstTurn + 1]?.index),
    values: { ...first.values, boundBefore: Math.min(first.values.boundBefore ?? 0, firstTurn + 1) },
  };
}

/** Brings a session up to the caller's history. */
async function follow(
  session: OpenSession,
  { hashes, lastTurn }: History,
  assembly: Assembly,
  placed: Placed,
): Promise<Decision> {
  const { values } = session.state;
  const known = positionsIn(session.state);
  const foreign = (from: number, to?: number): Item[] =>
    hashes.slice(from, to).map((hash) => ({ kind: "foreign", sha256: hash }));
  const differs = known.findIndex(({ hash }, index) => hash !== hashes[index]);
  const repeated = differs < 0 && lastTurn === known.length - 1 && lastTurn === hashes.length - 1;
  // The same question on a later day is a new one, and its notes are out of date.
  const outdated = repeated && values.date !== localDate(Date.now(), assembly.setup.settings.userTimezone);

  if (differs < 0 && lastTurn < known.length && !repeated) {
    // A tool step. No note may come between a call and its result, so changes wait for the next turn.
    if (known.length < hashes.length) await session.commit({ items: foreign(known.length) });
    return { kind: "keep" };
  }
  if (repeated && !outdated) {
    // A retry gets no second set of notes, but still hears of a change.
    const { decision, step } = planTurn(session.state, assembly, placed, { items: [], inUserTurn: true });
    const { rebase, changes, items } = step;
    if (decision.kind !== "keep") {
      const updates = items?.filter(({ kind }) => kind === "update");
      const bound = rebase && { rebase: null, boundBefore: hashes.length };
      await session.commit({ rebase, changes, items: updates, values: { reader: assembly.reader, ...bound } });
    }
    return decision;
  }

  const rewound = differs >= 0 || outdated;
  const kept = rewound ? Math.min(differs < 0 ? lastTurn : differs, lastTurn) : known.length;
  const keep = rewound ? known[kept]?.index : undefined;
  const state = rewound ? apply(session.state, stamped({ keep, values: { date: null } })) : session.state;
  const force = rewound ? "history" : undefined;
  const { decision, step } = planTurn(state, assembly, placed, {
    items: foreign(kept, lastTurn + 1),
    force,
    inUserTurn: true,
  });
  await session.commit({
    ...step,
    keep,
    items: [...(step.items ?? []), ...foreign(lastTurn + 1)],
    values: { ...step.values, ...(step.rebase && { boundBefore: hashes.length }) },
  });
  return decision;
}

/** The session call for a caller that runs its own loop. Repeating a call gives the same bytes. */
export async function prepare<M extends Message>(
  core: AgentCore,
  { messages: all, tools = [], ...request }: PrepareRequest<M>,
  api?: string,
): Promise<Prepared<M> & { model?: Model }> {
  checkFacts(request);
  if (!Array.isArray(all) || !all.every(Boolean) || !all.some(isPersonsTurn))
    throw new ProemError("no-message", 'messages must be a list that holds a { role: "user", content } message.');
  const start = all.findIndex((message) => !isSystem(message));
  const messages: M[] = all.slice(start);
  const own = all.slice(0, start).map(({ content }) => textOf({ role: "system", content }));
  const instructions = [request.instructions ?? [], own].flat().join("\n\n") || undefined;
  const ownTools = tools.map((tool) =>
    typeof tool === "string" ? { name: tool, description: "", parameters: {} } : tool,
  );
  const hashes = messages.map(fingerprint);
  const turns = messages.flatMap((message, index) => (isPersonsTurn(message) ? index : []));
  const [firstTurn = 0, secondTurn] = turns;
  const lastTurn = turns.at(-1) ?? 0;

  // Without a key, a conversation is known by how it begins. Many begin alike, so the second turn counts too.
  const keyThrough = (turn: number): string => {
    const about = [sessionKeyOf(request), request.senderId, hashes.slice(0, turn + 1)];
    return `conversation:${sha256(JSON.stringify(about)).slice(0, 32)}`;
  };
  const sessions = await core.sessions();
  return sessions.open(request.session || keyThrough(secondTurn ?? firstTurn), async (session) => {
    if (!request.session && secondTurn && !session.state.head)
      await session.commit(takeOver(await sessions.read(keyThrough(firstTurn)), firstTurn));
    const { state, key } = session;
    if (state.items.length && state.values.boundBefore === undefined)
      throw new ProemError(
        "bad-session",
        `Session "${key}" holds turns that Proem ran itself. Use another session key.`,
      );

    const placed = placeInSession(state, { ...request, session: key, instructions });
    const message = textOf({ role: "user", content: messages[lastTurn]?.content });
    const assembly = await assembleInSession(core, state, placed.facts, {
      ownTools,
      api,
      message,
      messages: () => messages,
    });
    const decision = await follow(session, { hashes, lastTurn }, assembly, placed);

    const { head, items, values } = session.state;
    const { text, stable, dynamic } = toPrompt((head as Head).blocks);
    const safe = messages.map((one, index) =>
      one.role !== "assistant" ? sealed(one) : index < (values.boundBefore ?? 0) ? withoutReasoning(one) : one,
    );
    return {
      system: text,
      stable,
      dynamic,
      messages: toMessages(items, safe as (M & { content: unknown })[]),
      ledger: ledgerOf(decision),
      notices: assembly.notices,
      model: assembly.model,
    };
  });
}
