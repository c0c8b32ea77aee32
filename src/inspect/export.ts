import { sha256 } from "../disk/hash.js";
import { layoutOf } from "../ledger/layout.js";
import { requestBody } from "../models/request.js";
import type { TurnFacts } from "../session/facts.js";
import type { Entry, Layer } from "../session/format.js";
import { saysWho } from "../session/speaker.js";
import type { SessionState } from "../session/state.js";
import { apply, EMPTY, withExtra } from "../session/state.js";
import { formatLayers } from "../text/labels.js";
import { type Notice, ProemError, plural } from "../text/notice.js";
import type { Runtime } from "../turn/turn.js";
import type { Usage } from "../wire/wire.js";
import { nextTurn, withdrawnBlock } from "./next-turn.js";
import { blockName } from "./parts.js";
import { sessionLog } from "./stored-session.js";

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

const BY_SDK: Notice = {
  level: "warning",
  code: "export-inexact",
  message:
    "This is what your AI SDK model was handed. That model wrote the body that was sent, and Proem did not see it.",
  fix: "To record its bodies, give its provider a fetch of your own.",
};

/** The session as it stood when an entry's request was sent. */
const stateAtRequest = (before: SessionState, { request, reply, clear, ...entry }: Entry): SessionState =>
  withExtra(apply(before, entry), request);

/** A past request may hold a file that has since been withdrawn from the audience. */
async function assertMayRead(
  runtime: Runtime,
  wanted: ExportRequest,
  state: SessionState,
  name: string,
): Promise<void> {
  if (!saysWho(wanted)) return;
  const { assembly } = await nextTurn(runtime, wanted, { offline: true });
  const barred = assembly.access.reader !== "owner" && withdrawnBlock(state, assembly);
  if (!barred) return;
  const message = `${name} holds ${blockName(barred)}, which this audience no longer gets. Only the owner can export it.`;
  throw new ProemError("withheld", message);
}

/** Rebuilds a past request from a session's entries, and checks it against the hash that was stored when it was sent. */
export async function exportRequest(runtime: Runtime, wanted: ExportRequest): Promise<ExportedRequest> {
  const { session, entries } = await sessionLog(runtime, wanted);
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
  if (state?.kind.type === "external") {
    const fix = '"proem context map" shows the text that Proem gave it.';
    throw new ProemError("no-request", `${name} was run by the calling program, which built its requests. ${fix}`);
  }
  if (!state?.head || !entry?.request)
    throw new ProemError("no-request", `${name} was stopped before its request was stored. Choose another.`);
  await assertMayRead(runtime, { ...wanted, session }, state, name);

  const { model, thinking, usage, sha256: hash } = entry.request;
  const thread = model.api === "harness" ? own[0]?.set?.thread : undefined;
  const layers = thread?.layers;
  const layout = layoutOf(state);
  const body = layers ? formatLayers(layers) : await requestBody({ model, thinking, layout });
  const exact = !model.sdk && sha256(layers ? JSON.stringify(layers) : body) === hash;
  return {
    session,
    turn,
    request,
    requests: sent.length,
    at: new Date(entry.at).toISOString(),
    model: thread?.name ?? `${model.provider}/${model.id}`,
    api: model.api,
    system: layout.system.text,
    body,
    layers,
    sha256: hash,
    exact,
    usage,
    notices: exact ? [] : [model.sdk ? BY_SDK : DIFFERS],
  };
}
