import { sha256 } from "../disk/hash.js";
import type { AgentCore } from "../runtimes/core.js";
import type { TurnEvent, TurnResult } from "../runtimes/options.js";
import { audienceValues } from "../runtimes/plan.js";
import { harnessOf, runInSession } from "../runtimes/run.js";
import { resolveSpeaker } from "../runtimes/speaker.js";
import { forkStep } from "../session/ledger.js";
import type { Step } from "../session/record.js";
import type { OpenSession, Sessions } from "../session/sessions.js";
import type { Notice } from "../text/notice.js";
import type { ChatRequest } from "./chat-request.js";
import { RequestError } from "./errors.js";
import {
  endsAt,
  extendHash,
  importedItems,
  type Mark,
  markOf,
  NOTHING_KNOWN,
  prefixHashes,
  rewindStep,
  type Snapshot,
  snapshotAt,
} from "./history.js";
import { HistoryIndex } from "./history-index.js";

/** How many messages from its end a history is searched for a part that is known. Each costs one look-up. */
const MAX_LOOKBACK = 200;

/** How the client's history stood to what was stored. */
export type Continuity = "new" | "continued" | "rewound" | "forked" | "imported";

/** The client's end of a turn. */
export interface Listener {
  signal: AbortSignal;
  onSession(key: string, continuity: Continuity): void;
  onEvent(event: TurnEvent): void;
  /** The reply as the client has it: all of it, or without a result, what was sent before the turn failed. */
  content(result?: TurnResult): string;
}

/** The unnamed sessions that this process is using, so that a conversation never waits behind its twin. */
const busy = new Set<string>();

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

/** One request's turn: it finds the session, brings it into line with the client's history, and runs there. */
class Conversation {
  readonly #core: AgentCore;
  readonly #sessions: Sessions;
  readonly #request: ChatRequest;
  readonly #listener: Listener;
  readonly #index: HistoryIndex;

  constructor(core: AgentCore, sessions: Sessions, request: ChatRequest, listener: Listener) {
    [this.#core, this.#sessions, this.#request, this.#listener] = [core, sessions, request, listener];
    this.#index = new HistoryIndex(sessions.store, request);
  }

  /** Where the user's new messages begin, given that the first `known` are stored. */
  #newFrom(known: number): number {
    return Math.max(known, this.#request.history.findLastIndex(({ role }) => role === "assistant") + 1);
  }

  /** Stores `step` together with the client's messages that come after the snapshot, up to the new ones. */
  async #restore(session: OpenSession, step: Step, { count, state }: Snapshot, hashes: string[]): Promise<void> {
    const { facts, history } = this.#request;
    const { setup } = await this.#core.sources();
    const harness = harnessOf(facts, setup);
    if (harness !== "embedded") {
      const message = `The harness ${harness} keeps its own history, which cannot be edited or imported. Start a new conversation.`;
      throw new RequestError("unsupported", message, "messages");
    }
    const end = this.#newFrom(count);
    const client: Mark = { hash: hashes[end] as string, trace: markOf(state)?.trace ?? "" };
    await session.commit({
      ...step,
      items: [...(step.items ?? []), ...importedItems(state.items, history.slice(count, end))],
      values: { ...step.values, ...audienceValues(session.state, facts), client },
    });
  }

  /** Runs the turn. `asked` is the hash of the history with the new messages. */
  async #run(session: OpenSession, known: number, asked: string, resends?: boolean): Promise<TurnResult> {
    const { facts, history, user } = this.#request;
    const { signal, onEvent, content } = this.#listener;
    const before: Mark = { hash: "", trace: "", ...markOf(session.state) };
    const own = { resends, user, who: before.who };
    let trace = sha256(before.trace + JSON.stringify(facts));
    let begun = false;
    // The turn's first step takes the mark away with it, so a kill cannot leave a session that looks unchanged.
    const marking: OpenSession = Object.assign(Object.create(session), {
      async commit(step: Step): Promise<void> {
        await session.commit(
          begun ? step : { ...step, values: { ...step.values, client: { ...before, ...own, open: true } } },
        );
        begun = true;
      },
    });
    const mark = async (text: string): Promise<void> => {
      const hash = extendHash(asked, { role: "assistant", text });
      await session.commit({ values: { client: { hash, trace, ...own } } });
      if (!facts.session) await this.#index.add(hash, session.key, trace);
    };
    const watch = (event: TurnEvent): void => {
      if (event.type === "tool-call" || event.type === "tool-result")
        trace = sha256(trace + JSON.stringify({ ...event, id: undefined }));
      onEvent(event);
    };
    const message = history
      .slice(this.#newFrom(known))
      .map(({ text }) => text)
      .join("\n\n");
    const turn = { ...facts, session: session.key, message, signal, onEvent: watch };
    const result = await runInSession(this.#core, marking, turn).catch(async (error) => {
      // A front end keeps the part of a reply that came before its stop button, and sends it back.
      if (begun && signal.aborted && content()) await mark(content());
      throw error;
    });
    await mark(content(result));
    return result;
  }

  /** A named session follows its client: it goes on, or it is taken back to what the client's history shares with it. */
  async inNamed(session: OpenSession): Promise<TurnResult> {
    const { history } = this.#request;
    const { key, state } = session;
    const mark = markOf(state);
    const hashes = prefixHashes(history);
    const asked = hashes.pop() as string;
    const known = hashes.findLastIndex((hash) => hash && endsAt(state, hash));
    const begin = (continuity: Continuity): void => this.#listener.onSession(key, continuity);
    if (known > 0 && known === this.#newFrom(known)) {
      begin("continued");
      return this.#run(session, known, asked, true);
    }
    if (!this.#newFrom(0) && !mark?.resends) {
      begin(state.head ? "continued" : "new");
      return this.#run(session, 0, prefixHashes(history, mark?.hash).at(-1) as string);
    }
    const past = snapshotAt(await this.#sessions.entries(key), new Map(hashes.map((hash, count) => [hash, count])));
    await this.#restore(session, rewindStep(state, past), past, hashes);
    begin(state.head ? "rewound" : "imported");
    return this.#run(session, past.count, asked, past.count > 0 || mark?.resends);
  }

  /** Goes on in a session if it still ends with the client's history. */
  async #tryToContinue(key: string, known: number, hashes: string[]): Promise<TurnResult | undefined> {
    if (busy.has(key)) return undefined;
    return this.#using(key, async (session) => {
      if (!endsAt(session.state, hashes[known])) return undefined;
      this.#listener.onSession(key, "continued");
      return this.#run(session, known, hashes.at(-1) as string);
    });
  }

  #using<T>(key: string, work: (session: OpenSession) => Promise<T>): Promise<T> {
    busy.add(key);
    return this.#sessions.open(key, work, this.#listener.signal).finally(() => busy.delete(key));
  }

  /** Without a name, an edit cannot be told from another conversation. So nothing is rewound: a copy goes on. */
  async unnamed(): Promise<TurnResult> {
    const { history } = this.#request;
    const hashes = prefixHashes(history);

    let past = NOTHING_KNOWN;
    for (let known = history.length - 1; known > Math.max(0, history.length - MAX_LOOKBACK) && !past.count; known--) {
      const hash = hashes[known] as string;
      const holders = await this.#index.holders(hash);
      if (!holders[0]) continue;
      for (const session of known === this.#newFrom(known) ? holders : []) {
        const result = await this.#tryToContinue(session, known, hashes);
        if (result) return result;
      }
      past = snapshotAt(await this.#sessions.entries(holders[0]), new Map([[hash, known]]));
    }
    return this.#using(`http:${crypto.randomUUID()}`, async (session) => {
      const earlier = this.#newFrom(past.count) > 0;
      if (earlier) await this.#restore(session, forkStep(past.state), past, hashes);
      this.#listener.onSession(session.key, past.count ? "forked" : earlier ? "imported" : "new");
      const result = await this.#run(session, past.count, hashes.at(-1) as string);
      if (earlier && !past.count) result.notices.push(TAKEN_AS_TEXT);
      if (!earlier && this.#request.user) result.notices.push(LONE_MESSAGE);
      return result;
    });
  }
}

export async function converse(core: AgentCore, request: ChatRequest, listener: Listener): Promise<TurnResult> {
  const [sessions, { setup }] = [await core.sessions(), await core.sources()];
  const conversation = (open?: OpenSession): Conversation => {
    const facts = resolveSpeaker(setup.config, request.facts, open?.state.values);
    return new Conversation(core, sessions, { ...request, facts }, listener);
  };
  const { session } = request.facts;
  return session
    ? sessions.open(session, (open) => conversation(open).inNamed(open), listener.signal)
    : conversation().unnamed();
}
