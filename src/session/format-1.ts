import { removedPassages } from "../ledger/deletion.js";
import type { Head, ModelId, Quotes, RebaseReason } from "../ledger/types.js";
import { fileContent } from "../prompt/sections/files.js";
import { credentialsIn } from "../text/credentials.js";
import type { Reader } from "../workspace/audiences.js";
import { isPrivateName } from "../workspace/privacy.js";
import { chainHash, lastHash, TURN_UNDER_WAY } from "./client-history.js";
import type { TurnFacts } from "./facts.js";
import type { Entry, Party, SessionItem, SessionKind, SessionRecords, Thread } from "./format.js";
import { FORMAT } from "./format.js";
import type { SessionState } from "./state.js";
import { harnessModel } from "./transcript.js";

/** An entry of format 1, as release 0.1.0 wrote it. */
export interface Entry1 extends Pick<Entry, "at" | "turn" | "keep" | "changes" | "request" | "reply" | "clear"> {
  v: 1;
  rebase?: { reason: RebaseReason; head: Omit<Head, "model"> & { model: string } };
  items?: (SessionItem | { kind: "foreign"; sha256: string })[];
  /** Null cleared a value. */
  values?: SessionRecords["choices"] &
    SessionRecords["latest"] & {
      reader?: Reader;
      facts?: TurnFacts;
      scheduled?: boolean;
      pending?: string[];
      opening?: string;
      rebase?: RebaseReason;
      refusesSystemNotes?: string;
      boundBefore?: number;
      parent?: { key: string; depth: number; label?: string };
      harness?: Thread;
      client?: { hash: string; trace: string; open?: boolean; resends?: boolean; who?: string; user?: string };
    };
}

/** It was written "provider/id on api". A harness had its title for an API, and could change models in a thread. */
function modelOf(text: string): ModelId | undefined {
  const [, provider = "", id = "", api] = /^([^/]*)\/?(.*?) on (.*)$/.exec(text) ?? [];
  return api === undefined ? undefined : /^[A-Z]/.test(api) ? harnessModel(api) : { provider, id, api };
}

function kindOf({ values = {} }: Entry1, { kind }: SessionState): SessionKind | undefined {
  const { parent, boundBefore, scheduled } = values;
  if (parent) return { type: "subagent", parent: parent.key, depth: parent.depth, label: parent.label };
  if (typeof boundBefore === "number") return { type: "external" };
  if (scheduled) return { type: "job" };
  return (scheduled === null && kind.type === "job") || (boundBefore === null && kind.type === "external")
    ? { type: "chat" }
    : undefined;
}

function partyIn({ values = {} }: Entry1, before: SessionState): Party | undefined {
  const { reader = before.party?.reader, client, facts } = values;
  if (!reader || reader === "owner") return reader && { reader };
  const id =
    (reader === "group" ? facts?.group?.id : undefined) ??
    client?.who ??
    (before.party?.reader === reader ? before.party.id : undefined);
  return id === undefined ? { reader, idUnknown: true } : { reader, id: String(id) };
}

/** Notes of format 1 kept deleted text in the request. As quotes, the next turn finds it gone and takes it out. */
function deletedText({ changes = [] }: Entry1, { told, quotes, party }: SessionState): Quotes {
  const lists = changes.flatMap(({ id, block }) => {
    const { kind, source, text = "" } = told.get(id) ?? {};
    if (kind !== "file" || !source) return [];
    const anything = party?.reader !== "owner";
    const removed = removedPassages(fileContent(text), fileContent(block?.text ?? ""), !anything);
    const gone = removed.filter((one) => anything || isPrivateName(source) || credentialsIn(one).length);
    return [[source, [...(quotes[source] ?? []), ...gone]]];
  });
  return Object.fromEntries(lists);
}

/** An entry of format 1 as one of today's, given what the entries before it add up to. */
export function upgrade(old: Entry1, before: SessionState): Entry {
  const { values = {}, rebase, ...same } = old;
  const { model, thinking, reasoning, workspace, date, client } = values;
  // Format 1 had no items for a client's hashes, so its positions do not count them.
  const positions =
    old.keep === undefined ? [] : before.items.flatMap(({ kind }, index) => (kind === "seen" ? [] : index));
  const keep = old.keep === undefined ? undefined : (positions[old.keep] ?? before.items.length);
  // Each hash was of one message, where today's cover all the messages so far.
  let hash = lastHash(keep === undefined ? before.items : before.items.slice(0, keep));
  const items = (old.items ?? []).map((item): SessionItem => {
    if (item.kind !== "foreign") return item;
    hash = chainHash(hash, item.sha256);
    return { kind: "external", hash };
  });
  if (client?.open) items.unshift(TURN_UNDER_WAY);
  else if (client) items.push({ kind: "seen", hash: client.hash });
  return {
    ...same,
    v: FORMAT,
    keep,
    rebase: rebase && {
      reason: rebase.reason,
      head: { ...rebase.head, model: modelOf(rebase.head.model) },
      staleMessages: values.boundBefore ?? undefined,
    },
    items,
    quotes: deletedText(old, before),
    due: values.rebase ?? undefined,
    set: {
      kind: kindOf(old, before),
      party: partyIn(old, before),
      thread: values.harness,
      facts: values.facts,
      choices: { model, thinking, reasoning, userNotesFor: values.refusesSystemNotes },
      inbox: { events: values.pending, opening: values.opening },
      latest: { workspace, date },
      client: client && { trace: client.trace, sendsHistory: client.resends ?? null, account: client.user ?? null },
    },
  };
}
