import { sha256 } from "../disk/hash.js";
import { requestBody } from "../models/request.js";
import { toPrompt } from "../prompt/blocks.js";
import type { AgentCore } from "../runtimes/core.js";
import { storedSessionKey } from "../runtimes/default-session.js";
import type { Layer } from "../runtimes/harness/backend.js";
import type { Thread } from "../runtimes/harness/thread.js";
import type { TurnFacts } from "../runtimes/options.js";
import { saysWho } from "../runtimes/speaker.js";
import type { Entry, Usage } from "../session/record.js";
import { apply, EMPTY, type SessionState, stateAtRequest } from "../session/state.js";
import { type Notice, ProemError, plural } from "../text/notice.js";
import { entriesOf, keptByCaller, nextTurn, wasTold } from "./next-turn.js";
import { blockName } from "./parts.js";

export interface ExportRequest extends Pick<TurnFacts, "session" | "chat" | "sender" | "senderId" | "group"> {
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
  /** `provider/id`, or the name of a harness, whose `api` is "harness". */
  model: string;
  api: string;
  /** The system text within the body. */
  system: string;
  body: string;
  /** A harness builds its own requests. These are the texts that it was handed, and `body` shows them. */
  layers?: Layer[];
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

const DIFFERS: Notice = {
  level: "error",
  code: "export-differs",
  message: "This is not the exact body that was sent: it was rebuilt from the session, and its hash differs.",
  fix: "Export it with the release of Proem that sent it, from a session that has not been edited.",
};

/** A past request may hold a file that has since been withdrawn from the audience. */
async function assertMayRead(core: AgentCore, wanted: ExportRequest, state: SessionState, name: string): Promise<void> {
  if (!saysWho(wanted)) return;
  const { assembly } = await nextTurn(core, wanted, { startHarness: false });
  const barred = assembly.reader !== "owner" && assembly.withdrawn.find((id) => wasTold(state, id));
  if (!barred) return;
  const message = `${name} holds ${blockName(barred)}, which this audience no longer gets. Only the owner can export it.`;
  throw new ProemError("withheld", message);
}

/** Rebuilds a past request from a session's entries, and checks it against the hash that was stored when it was sent. */
export async function exportRequest(core: AgentCore, wanted: ExportRequest): Promise<ExportedRequest> {
  const session = await storedSessionKey(core, wanted);
  const entries = await entriesOf(core, session, wanted);
  const turns: Entry[][] = [];
  for (const entry of entries) {
    if (entry.turn) turns.push([]);
    turns.at(-1)?.push(entry);
  }
  const turn = wanted.turn ?? Math.max(turns.length, 1);
  const own = choose(turns, turn, "turn", `Session "${session}"`);
  const name = `Turn ${turn} of session "${session}"`;
  const sent = own.filter(({ request }) => request);
  // The request for a summary is stored with the turn before it, whose own last request is the one to show.
  const request = wanted.request ?? Math.max(sent.findLastIndex((entry) => !entry.request?.extra?.length) + 1, 1);
  const entry = sent.length ? choose(sent, request, "request", name) : own[0];
  const state = entry && stateAtRequest(entries.slice(0, entries.indexOf(entry)).reduce(apply, EMPTY), entry);
  if (state && keptByCaller(state)) {
    const fix = '"proem context map" shows the text that Proem gave it.';
    throw new ProemError("no-request", `${name} was run by the calling program, which built its requests. ${fix}`);
  }
  if (!state?.head || !entry?.request)
    throw new ProemError("no-request", `${name} was stopped before its request was stored. Choose another.`);
  await assertMayRead(core, { ...wanted, session }, state, name);

  const { model, thinking, usage, sha256: hash } = entry.request;
  const { head, items } = state;
  const thread = model.api === "harness" ? (own[0]?.values?.harness as Thread | undefined) : undefined;
  const layers = thread?.layers;
  const body = layers
    ? (await import("../runtimes/harness/preview.js")).formatLayers(layers)
    : await requestBody({ model, thinking, head, items });
  const exact = sha256(layers ? JSON.stringify(layers) : body) === hash;
  return {
    session,
    turn,
    request,
    requests: sent.length,
    at: new Date(entry.at).toISOString(),
    model: thread?.name ?? `${model.provider}/${model.id}`,
    api: model.api,
    system: toPrompt(head.blocks).text,
    body,
    layers,
    sha256: hash,
    exact,
    usage,
    notices: exact ? [] : [DIFFERS],
  };
}
