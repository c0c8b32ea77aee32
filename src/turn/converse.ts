import { sha256 } from "../disk/hash.js";
import { align } from "../ledger/align.js";
import { isNothing } from "../ledger/redact.js";
import { splitModel } from "../models/sdk.js";
import { readContent } from "../session/attachments.js";
import type { ClientMessage, Past, Said } from "../session/client-history.js";
import {
  extendHash,
  importedItems,
  joined,
  lastHash,
  NO_PAST,
  pastOf,
  rewindStep,
  runningHashes,
  TURN_UNDER_WAY,
} from "../session/client-history.js";
import { checkFacts, factsIn } from "../session/facts.js";
import type { Step } from "../session/format.js";
import { HistoryIndex } from "../session/history-index.js";
import type { OpenSession, Sessions } from "../session/sessions.js";
import { bindTo } from "../session/speaker.js";
import type { SessionState } from "../session/state.js";
import { EMPTY, forkStep } from "../session/state.js";
import type { Notice } from "../text/notice.js";
import { ProemError } from "../text/notice.js";
import { contentOf, ReplyText } from "./reply-text.js";
import { driverName, resolveTurn } from "./resolve.js";
import { runInSession } from "./run.js";
import type { Runtime, TurnInput } from "./turn.js";
import type { RunRequest, TurnEvent, TurnResult } from "./types.js";

/** How many messages from its end a history is searched for a part that is known. Each costs one look-up. */
const MAX_LOOKBACK = 200;

/** How the client's history stood to what was stored. */
export type Continuity = "new" | "continued" | "rewound" | "forked" | "imported";

export interface ConverseRequest extends Omit<RunRequest, "message"> {
  /** The conversation as the client has it. The last message is the user's. */
  messages: readonly ClientMessage[];
  /** Streams the reply as it is to be shown, with what the model says before its tool calls. */
  onText?(text: string): void;
  /** Called once the session is found, before the model is. */
  onSession?(key: string, history: Continuity): void;
}

export interface ConverseResult extends TurnResult {
  /** The reply as the client should show it, and send it back. */
  content: string;
  history: Continuity;
}

type CheckedRequest = Omit<ConverseRequest, "messages"> & { messages: Said[] };

const TAKEN_AS_TEXT: Notice = {
  level: "info",
  code: "history-imported",
  message: "No stored conversation is sure to be this one, so its history is taken in as text, without tool results.",
  fix: "Name the session in X-Proem-Session, or send user.",
};

const LONE_MESSAGE: Notice = {
  level: "info",
  code: "new-conversation",
  message: "A lone message starts a new conversation, whatever its user.",
  fix: "To go on in one, send its history, or name it in X-Proem-Session.",
};

/** The unnamed sessions that this process is using, so that a conversation never waits behind its twin. */
const busy = new Set<string>();

/** Brings a session into line with a client's history, and runs the client's new messages there. */
class ClientTurn {
  readonly #runtime: Runtime;
  readonly #sessions: Sessions;
  readonly #request: CheckedRequest;
  readonly #input: TurnInput;
  readonly #index: HistoryIndex;
  /** Of each start of the history, up to the whole of it. */
  readonly #hashes: string[];

  constructor(runtime: Runtime, sessions: Sessions, request: CheckedRequest, input: TurnInput) {
    [this.#runtime, this.#sessions, this.#request, this.#input] = [runtime, sessions, request, input];
    this.#index = new HistoryIndex(sessions, input.sources.setup.agentId, input.given, request.account);
    this.#hashes = runningHashes(request.messages, extendHash);
  }

  /** Where the user's new messages begin, given that the first `known` are stored. */
  #newFrom(known: number): number {
    return Math.max(known, this.#request.messages.findLastIndex(({ role }) => role === "assistant") + 1);
  }

  /** How many messages a session holds, if it ends with all of the history but the new ones. */
  #endOf({ items }: SessionState): number | undefined {
    const { messages, keep } = align(items, this.#hashes.slice(0, -1));
    return messages && keep === undefined && messages === this.#newFrom(messages) ? messages : undefined;
  }

  /** Stores `step` together with the client's messages that come after `past`, up to the new ones. */
  async #restore(session: OpenSession, step: Step, past: Past): Promise<void> {
    const { facts, sources } = this.#input;
    const harness = driverName(facts, sources.setup);
    if (harness !== "embedded") {
      const message = `The harness ${harness} keeps its own history, which cannot be edited or imported. Start a new conversation.`;
      throw Object.assign(new ProemError("unsupported", message), { param: "messages" });
    }
    const end = this.#newFrom(past.messages);
    const imported = importedItems(past.state.items, this.#request.messages.slice(past.messages, end));
    await session.commit({
      ...step,
      // The client's copy of the history may hold deleted text.
      due: imported.length && !isNothing(session.state.deleted) ? "history" : step.due,
      items: [...(step.items ?? []), ...imported, { kind: "seen", hash: this.#hashes[end - 1] ?? "" }],
      set: {
        ...step.set,
        party: step.set?.party ?? bindTo(session.state, facts),
        client: { trace: past.state.client.trace ?? null },
      },
    });
  }

  /** Runs the messages after the first `known`. `asked` is the hash of the history with them. */
  async #run(
    session: OpenSession,
    history: Continuity,
    known: number,
    asked = this.#hashes.at(-1) ?? "",
  ): Promise<ConverseResult> {
    const { messages, onText, onSession, onEvent, ...request } = this.#request;
    const [model, own] = splitModel(request.model);
    onSession?.(session.key, history);
    const client = { account: request.account ?? null, sendsHistory: (request.session && known > 0) || undefined };
    const streamed = new ReplyText(onText ?? (() => undefined));
    let trace = sha256(JSON.stringify([session.state.client.trace, this.#input.given]));
    let begun = false;
    // The mark goes with the turn's first step, so a kill cannot leave a session that looks unchanged.
    const marking: OpenSession = Object.assign(Object.create(session), {
      async commit(step: Step): Promise<void> {
        await session.commit(
          begun ? step : { ...step, items: [TURN_UNDER_WAY, ...(step.items ?? [])], set: { ...step.set, client } },
        );
        begun = true;
      },
    });
    const finish = async (content: string): Promise<void> => {
      const hash = extendHash(asked, { role: "assistant", text: content });
      await session.commit({ items: [{ kind: "seen", hash }], set: { client: { ...client, trace } } });
      if (!request.session) await this.#index.add(hash, session.key, trace);
    };
    const watch = (event: TurnEvent): void => {
      if (event.type === "tool-call" || event.type === "tool-result")
        trace = sha256(trace + JSON.stringify({ ...event, id: undefined }));
      onEvent?.(event);
      if (onText) streamed.push(event);
    };
    const message = joined(messages.slice(this.#newFrom(known)));
    const result = await runInSession(
      this.#runtime,
      marking,
      { ...request, model, message, onEvent: watch },
      own,
    ).catch(async (error) => {
      // A front end keeps the part of a reply that came before its stop button, and sends it back.
      if (begun && request.signal?.aborted && streamed.sent) await finish(streamed.sent);
      throw error;
    });
    if (onText) streamed.end(result.reply);
    const content = onText ? streamed.sent : contentOf(result.reply);
    await finish(content);
    return { ...result, content, history };
  }

  /** A named session follows its client: it goes on, or it is taken back to what the client's history shares with it. */
  async inNamed(session: OpenSession): Promise<ConverseResult> {
    const { key, state } = session;
    const known = this.#endOf(state);
    if (known) return this.#run(session, "continued", known);
    if (!this.#newFrom(0) && !state.client.sendsHistory) {
      const asked = runningHashes(this.#request.messages, extendHash, lastHash(state.items)).at(-1);
      return this.#run(session, state.head ? "continued" : "new", 0, asked);
    }
    const past = pastOf(await this.#sessions.entries(key), this.#hashes.slice(0, -1));
    await this.#restore(session, rewindStep(state, past), past);
    return this.#run(session, state.head ? "rewound" : "imported", past.messages);
  }

  #using<T>(key: string, work: (session: OpenSession) => Promise<T>): Promise<T> {
    busy.add(key);
    return this.#sessions.open(key, work, this.#request.signal).finally(() => busy.delete(key));
  }

  /** Without a name, an edit cannot be told from another conversation. So nothing is rewound: a copy goes on. */
  async unnamed(): Promise<ConverseResult> {
    const { length } = this.#hashes;
    let past = NO_PAST;
    for (let known = length - 1; known > Math.max(0, length - MAX_LOOKBACK) && !past.messages; known--) {
      const holders = await this.#index.holders(this.#hashes[known - 1] ?? "");
      const goOn = async (session: OpenSession): Promise<ConverseResult | false> =>
        this.#endOf(session.state) === known && this.#run(session, "continued", known);
      for (const key of known === this.#newFrom(known) ? holders : []) {
        const result = !busy.has(key) && (await this.#using(key, goOn));
        if (result) return result;
      }
      if (holders[0]) past = pastOf(await this.#sessions.entries(holders[0]), this.#hashes.slice(0, known));
      // The branch that an edit leaves behind is not worth keeping warm.
      if (past.messages) this.#runtime.pauses.forget(holders[0] ?? "");
    }
    return this.#using(`http:${crypto.randomUUID()}`, async (session) => {
      const earlier = this.#newFrom(past.messages) > 0;
      if (earlier) await this.#restore(session, forkStep(past.state), past);
      const result = await this.#run(session, past.messages ? "forked" : earlier ? "imported" : "new", past.messages);
      if (earlier && !past.messages) result.notices.push(TAKEN_AS_TEXT);
      if (!earlier && (this.#request.account ?? this.#request.user)) result.notices.push(LONE_MESSAGE);
      return result;
    });
  }
}

/** One turn for a client that keeps the conversation's text and sends it back, as chat front ends do. */
export async function converse(runtime: Runtime, given: ConverseRequest): Promise<ConverseResult> {
  const facts = { ...given, model: splitModel(given.model)[0] };
  checkFacts(facts);
  // Some clients keep the empty message that a silent reply leaves, and some drop it.
  const said = given.messages.map(({ role, content }): Said => ({ role, ...readContent(content) }));
  const request = { ...given, messages: said.filter(({ text, parts }) => text.trim() || parts) };
  if (said.some(({ role, parts }) => parts && role !== "user"))
    throw new ProemError("bad-attachment", "Only a user's message can have attachments.");
  if (request.messages.at(-1)?.role !== "user")
    throw new ProemError("no-message", "messages must end with a user message that has text.");
  const [sessions, sources] = [await runtime.sessions(), await runtime.sources.current()];
  const turnIn = (session: TurnInput["session"]): ClientTurn =>
    new ClientTurn(runtime, sessions, request, resolveTurn(sources, session, factsIn(facts)));
  runtime.tidy(!request.session);
  if (!request.session) return turnIn({ key: "", state: EMPTY }).unnamed();
  return sessions.open(request.session, (session) => turnIn(session).inNamed(session), request.signal);
}
