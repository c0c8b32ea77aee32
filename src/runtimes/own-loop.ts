import type { Setup } from "../config/setup.js";
import type { Model } from "../models/resolve.js";
import { toPrompt } from "../prompt/blocks.js";
import { localDate } from "../session/calendar.js";
import { isEmpty } from "../session/deletion.js";
import { type Decision, forkStep } from "../session/ledger.js";
import type { Head, Item, Step, ToolSpec } from "../session/record.js";
import { redactor } from "../session/redact.js";
import { type OpenSession, stamped } from "../session/sessions.js";
import { apply, EMPTY, type SessionState } from "../session/state.js";
import { textOf, toMessages } from "../session/transcript.js";
import { type Notice, ProemError } from "../text/notice.js";
import { allowedFiles } from "../workspace/audiences.js";
import { privateFilesIn } from "../workspace/privacy.js";
import type { AgentCore } from "./core.js";
import type { Assembly } from "./facade.js";
import { badFacts, checkFacts } from "./fact-table.js";
import type { TurnFacts, TurnResult } from "./options.js";
import { fingerprint, isPersonsTurn, isSystem, type Message, sealed, withoutReasoning } from "./own-messages.js";
import { assembleInSession, ledgerOf, type Placed, placeInSession, planTurn } from "./plan.js";
import { resolveSpeaker, saysWho } from "./speaker.js";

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
  messages: readonly Message[];
  hashes: string[];
  lastTurn: number;
}

const foreignItem = (hash: string): Item => ({ kind: "foreign", sha256: hash });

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

/** A request within a turn: a tool step or a retry. It hears at once of what the caller changed, and of deletions. */
async function withinTurn(
  session: OpenSession,
  { hashes, lastTurn }: History,
  assembly: Assembly,
  placed: Placed,
): Promise<Decision> {
  const { state } = session;
  const added = hashes.slice(positionsIn(state).length).map(foreignItem);
  const { decision, step } = planTurn(state, assembly, placed, { items: [], inUserTurn: true });
  const { rebase, changes, quotes, values: { facts } = {} } = step;
  const afterTool = lastTurn < hashes.length - 1;
  const forced =
    decision.kind === "rebase" &&
    (!isEmpty(decision.found) || ["tools", "model", "withdrawn"].includes(decision.reason));
  // A change in the files can wait for the next turn.
  if (decision.kind === "keep" || (afterTool && !forced && !facts)) {
    if (added.length || facts) await session.commit({ items: added, values: facts ? { facts } : undefined });
    return { kind: "keep" };
  }
  const updates = (step.items ?? []).flatMap((item) =>
    item.kind === "update" ? { ...item, alone: afterTool || undefined } : [],
  );
  const bound = rebase && { rebase: null, boundBefore: hashes.length };
  await session.commit({
    rebase,
    changes,
    quotes,
    items: [...added, ...updates],
    values: { ...(facts && { facts }), ...bound },
  });
  return decision;
}

/** Brings a session up to the caller's history. */
async function follow(session: OpenSession, history: History, assembly: Assembly, placed: Placed): Promise<Decision> {
  const { messages, hashes, lastTurn } = history;
  const { values } = session.state;
  const known = positionsIn(session.state);
  const foreign = (from: number, to?: number): Item[] => hashes.slice(from, to).map(foreignItem);
  const differs = known.findIndex(({ hash }, index) => hash !== hashes[index]);
  const repeated = differs < 0 && lastTurn === known.length - 1 && lastTurn === hashes.length - 1;
  // The same question on a later day is a new one, and its notes are out of date.
  const outdated = repeated && values.date !== localDate(Date.now(), assembly.setup.settings.userTimezone);

  if (differs < 0 && lastTurn < known.length && !outdated) return withinTurn(session, history, assembly, placed);

  const rewound = differs >= 0 || outdated;
  const kept = rewound ? Math.min(differs < 0 ? lastTurn : differs, lastTurn) : known.length;
  const keep = rewound ? known[kept]?.index : undefined;
  const state = rewound ? apply(session.state, stamped({ keep, values: { date: null } })) : session.state;
  // Replies to turns that were never prepared here carry reasoning that is bound to some other prefix.
  const missedTurn = messages
    .slice(kept, lastTurn)
    .some((one, index) => isPersonsTurn(one) && messages[kept + index + 1]?.role === "assistant");
  const force = rewound || missedTurn ? "history" : undefined;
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

const STARTED_AFRESH: Notice = {
  level: "info",
  code: "no-session-key",
  message: "This conversation has no key and is not known as it is now, so its cache starts afresh.",
  fix: "Pass session, and the system text and other facts can change without that.",
};

function assertNothingPrivate(core: AgentCore, setup: Setup): void {
  const names = privateFilesIn(core.workspace(setup), allowedFiles(setup.settings, ["guest"]));
  if (!names.length) return;
  throw badFacts(
    `The workspace has private files (${names.join(", ")}), and nothing says who is speaking. Write proemMiddleware(agent, { sender: "guest" }) for other people, or { sender: "owner" } if only you use it.`,
  );
}

/** The session call for a caller that runs its own loop. Repeating a call gives the same bytes. */
export async function prepare<M extends Message>(
  core: AgentCore,
  { messages: all, tools = [], ...request }: PrepareRequest<M>,
  { api, shared }: { api?: string /** Several people may be behind the caller. */; shared?: boolean } = {},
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

  const { setup, extensions } = await core.sources();
  const message = textOf({ role: "user", content: messages[lastTurn]?.content });
  const options = { ownTools, api, message, messages: () => messages };

  // Without a key, all that a session would hold of the caller's is in its key, so nothing can pass between two
  // conversations that read alike. Hooks may know who is asking, so what they say counts too.
  const hooked =
    !request.session &&
    (extensions.bootstrap.length || extensions.beforePromptBuild.length || extensions.providers.length);
  const alone = hooked ? await assembleInSession(core, EMPTY, { ...request, instructions }, options) : undefined;
  const keyThrough = (turn: number): string => {
    const facts = { ...resolveSpeaker(setup.config, request), instructions, model: undefined, thinking: undefined };
    const about = { facts, ownTools, workspace: setup.workspace, hooks: alone && [alone.text, alone.hookText] };
    return `conversation:${fingerprint({ role: "key", content: [about, hashes.slice(0, turn + 1)] })}`;
  };
  const sessions = await core.sessions();
  return sessions.open(request.session || keyThrough(secondTurn ?? firstTurn), async (session) => {
    const { reader = "owner" } = session.state.values;
    if (shared && reader === "owner" && !saysWho(request)) assertNothingPrivate(core, setup);
    if (!request.session && secondTurn && !session.state.head)
      await session.commit(takeOver(await sessions.read(keyThrough(firstTurn)), firstTurn));
    const { state, key } = session;
    if (state.items.length && state.values.boundBefore === undefined)
      throw new ProemError(
        "bad-session",
        `Session "${key}" holds turns that Proem ran itself. Use another session key.`,
      );

    const placed = placeInSession(setup.config, state, { ...request, session: key, instructions });
    const assembly = alone ?? (await assembleInSession(core, state, placed.facts, options));
    if (!request.session && !state.head && secondTurn) assembly.notices.push(STARTED_AFRESH);
    const decision = await follow(session, { messages, hashes, lastTurn }, assembly, placed);

    const { head, items, values } = session.state;
    const { text, stable, dynamic } = toPrompt((head as Head).blocks);
    const redact = redactor(session.state.deleted);
    const safe = messages.map((given, index) => {
      const rebased = index < (values.boundBefore ?? 0);
      const one = rebased && index < lastTurn ? redact(given) : given;
      return one.role !== "assistant" ? sealed(one) : rebased ? withoutReasoning(one) : one;
    });
    // The turn under way keeps deleted text until it ends, and taking it out then changes the prefix.
    const own = messages.slice(lastTurn, values.boundBefore);
    if (!values.rebase && !isEmpty(session.state.deleted) && JSON.stringify(redact(own)) !== JSON.stringify(own))
      await session.commit({ values: { rebase: "deleted" } });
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
