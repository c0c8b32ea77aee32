import { sha256 } from "../disk/hash.js";
import { requestBody } from "../models/request.js";
import { toPrompt } from "../prompt/blocks.js";
import type { AgentCore } from "../runtimes/core.js";
import { sessionKeyOf } from "../runtimes/facts.js";
import type { TurnFacts } from "../runtimes/options.js";
import type { Entry, Usage } from "../session/record.js";
import { apply, EMPTY, stateAtRequest } from "../session/state.js";
import { type Notice, ProemError, plural } from "../text/notice.js";
import { readerOf } from "../workspace/audiences.js";
import { entriesOf, nextTurn, runnerOf, wasTold } from "./next-turn.js";
import { blockName } from "./parts.js";

export interface ExportRequest extends Pick<TurnFacts, "session" | "chat" | "sender"> {
  /** Both count from 1. Default: the latest turn, and its last request. */
  turn?: number;
  request?: number;
}

export interface ExportedRequest {
  session: string;
  turn: number;
  request: number;
  /** How many the turn made. */
  requests: number;
  /** When the reply was stored, as an ISO 8601 time. */
  at: string;
  model: string;
  api: string;
  /** The system text within the body. */
  system: string;
  body: string;
  /** Of the body that was sent, and whether `body` has that same hash. */
  sha256: string;
  exact: boolean;
  usage: Usage;
  notices: Notice[];
}

function choose<T>(list: readonly T[], wanted: number, noun: string, owner: string): T {
  const found = list[wanted - 1];
  if (found !== undefined) return found;
  const fix = list.length ? ` Choose from 1 to ${list.length}.` : "";
  throw new ProemError(`unknown-${noun}`, `${owner} has ${plural(list.length, noun)}, and no ${noun} ${wanted}.${fix}`);
}

/** Rebuilds a past request from a session's entries, and checks it against the hash that was stored when it was sent. */
export async function exportRequest(core: AgentCore, wanted: ExportRequest): Promise<ExportedRequest> {
  const session = sessionKeyOf(wanted);
  const entries = await entriesOf(core, session, wanted);
  const turns: Entry[][] = [];
  for (const entry of entries) {
    if (entry.turn) turns.push([]);
    turns.at(-1)?.push(entry);
  }
  const turn = wanted.turn ?? Math.max(turns.length, 1);
  const own = choose(turns, turn, "turn", `Session "${session}"`);
  const sent = own.filter(({ request }) => request);
  // The request for a summary is stored with the turn before it, whose own last request is the one to show.
  const request = wanted.request ?? sent.findLastIndex((entry) => !entry.request?.extra) + 1;
  const name = `Turn ${turn} of session "${session}"`;
  const entry = sent.length ? choose(sent, request, "request", name) : (own[0] as Entry);
  const before = entries.slice(0, entries.indexOf(entry)).reduce(apply, EMPTY);
  const state = stateAtRequest(before, entry);
  const { head, items } = state;
  const runBy = runnerOf(apply(before, entry));
  if (runBy || !entry.request || !head) {
    const cause = runBy ? `was run by ${runBy}, which built its requests` : "was stopped before its request was stored";
    const fix = runBy
      ? `"proem context map --session ${session}" shows the text that Proem gave it.`
      : "Choose another.";
    throw new ProemError("no-request", `${name} ${cause}. ${fix}`);
  }

  if (readerOf(wanted) !== "owner") {
    const { withdrawn } = (await nextTurn(core, { session, chat: wanted.chat, sender: wanted.sender })).assembly;
    const barred = withdrawn.find((id) => wasTold(state, id));
    if (barred) {
      const message = `${name} holds ${blockName(barred)}, which this audience no longer gets. Only the owner can export it.`;
      throw new ProemError("withheld", message);
    }
  }

  const { model, thinking, usage, sha256: hash } = entry.request;
  const body = await requestBody({ model, thinking, head, items });
  const exact = sha256(body) === hash;
  const differs: Notice = {
    level: "error",
    code: "export-differs",
    message: "This is not the exact body that was sent: it was rebuilt from the session, and its hash differs.",
    fix: "Export it with the release of Proem that sent it, from a session that has not been edited.",
  };
  return {
    session,
    turn,
    request,
    requests: sent.length,
    at: new Date(entry.at).toISOString(),
    model: `${model.provider}/${model.id}`,
    api: model.api,
    system: toPrompt(head.blocks).text,
    body,
    sha256: hash,
    exact,
    usage,
    notices: exact ? [] : [differs],
  };
}
