import { relative, resolve } from "node:path";
import { removedPassages } from "../ledger/deletion.js";
import type { Head, ModelId, Quotes, RebaseReason } from "../ledger/types.js";
import { fileContent } from "../prompt/sections/files.js";
import { credentialsIn } from "../text/credentials.js";
import { parseJson } from "../text/json.js";
import { passagesOf } from "../text/passages.js";
import type { Reader } from "../workspace/audiences.js";
import { isPrivateName } from "../workspace/file.js";
import { chainHash, lastHash, TURN_UNDER_WAY } from "./client-history.js";
import type { TurnFacts } from "./facts.js";
import type { Entry, Party, SessionItem, SessionKind, SessionRecords, Thread } from "./format.js";
import { FORMAT } from "./format.js";
import type { SessionState } from "./state.js";
import { harnessModel, unansweredCalls } from "./transcript.js";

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

/** Names and ids were written as JSON, and nobody's words could open a tag, so none can pass for an id. */
const SENDER =
  /^<turn_context>\n(?:Today is [^.]+\. )?The sender is ("(?:[^"\\]|\\.)*")?(?:, )?(?:id ("(?:[^"\\]|\\.)*"|-?\d+))?/m;

/** Several guests could share a session. It goes to the last, who has had all of it. */
function partyIn({ values = {}, items = [] }: Entry1, { party }: SessionState): Party | undefined {
  const { reader, client, facts } = values;
  if (!reader || reader === "owner") return reader && { reader };
  const said = items.map((item) => item.kind === "context" && SENDER.exec(item.text)).findLast(Boolean) || [];
  const [name, senderId] = reader === "guest" ? said.slice(1).map((text) => text && (parseJson(text) as string)) : [];
  const known = client?.who ?? (party?.reader === reader ? party.id : undefined);
  // The server's `who` was a guest's name, where it had no id.
  const id =
    reader === "group"
      ? (facts?.group?.id ?? known)
      : (senderId ?? client?.user ?? (client && known === name ? undefined : known));
  return id === undefined ? { reader, name, idUnknown: true } : { reader, id: String(id) };
}

const REMOVAL = /^(In .*removed|This replaces|The new order|No longer)/m;

/** The notes that a copy of another session came with. The changes that they told of were not copied. */
const copiedNotes = ({ rebase, items = [] }: Entry1): string =>
  items.map((item) => (rebase && item.kind === "update" ? item.text : "")).join("\n");

/** The texts that an entry's tools read from files or wrote to them, each after its path. */
function fileTexts({ items = [] }: Entry1, before: SessionState): unknown[][] {
  const parts = items.flatMap((item) =>
    item.kind === "message" && item.message.role !== "system" ? [...item.message.content] : [],
  );
  const calls = [...unansweredCalls(before.items), ...parts.filter((part) => part.type === "tool-call")];
  return parts.flatMap((part) => {
    if (part.type !== "tool-result" || part.output.type !== "text") return [];
    const { toolName, toolCallId, output } = part;
    if (toolName === "memory_search")
      return output.value.split(/\n\n(?=.+#L\d+-L\d+\n|Not searched: )/).map((hit) => hit.split(/#L\d+-L\d+\n/));
    const { input } = calls.find((call) => call.toolCallId === toolCallId) ?? {};
    const { path, content, edits } = Object(typeof input === "string" ? parseJson(input) : input);
    if (/^(write|edit)$/.test(toolName)) return [edits].flat().map((edit) => [path, edit?.newText ?? content]);
    const page = output.value.replace(/^(\[.* Continue with .*\]|\(empty file\))$/m, "");
    return /^(read|memory_get)$/.test(toolName) ? [[String(path).replace(/#L\d.*/, ""), page]] : [];
  });
}

const DAILY_NOTE = /^<workspace_file path=(".*")>$[\s\S]*?^<\/workspace_file>$/gm;

/** Format 1 went on sending deleted text. As quotes, the next turn finds what has left its file and takes it out. */
function quotesIn(old: Entry1, before: SessionState): Quotes {
  const { rebase, changes = [], clear, values = {} } = old;
  const { workspace = before.latest.workspace ?? "", reader = before.party?.reader } = values;
  const told = new Map(rebase?.head.blocks.map((block) => [block.id, block]) ?? before.told);
  for (const { id, block } of changes) block ? told.set(id, block) : told.delete(id);
  const summary = (values.rebase === "compaction" && values.opening) || "";
  const quotes: Quotes = {};
  const add = (path: string, passages: string[]): void => {
    // A passage that is in the prompt is watched there, where a correction is no deletion.
    const shown = [...told.values()].find(({ source }) => source === path)?.text ?? "";
    const all = new Set([...(quotes[path] ?? (clear ? [] : (before.quotes[path] ?? []))), ...passages]);
    quotes[path] = [...all].filter((passage) => !shown.includes(passage));
  };
  const lasting = (passage: string): boolean =>
    !clear || [passage, ...credentialsIn(passage)].some((text) => summary.includes(text));
  const secrets = (was: string, now: string): string[] =>
    passagesOf(was).filter((passage) => credentialsIn(passage).some((value) => !now.includes(value)));

  if (clear) for (const [path, passages] of Object.entries(before.quotes)) add(path, passages.filter(lasting));
  const earlier = rebase?.reason === "reset" ? [] : [...before.told.values(), ...(rebase?.head.blocks ?? [])];
  for (const { id, kind, source, text } of earlier) {
    if (kind !== "file" || !source || told.get(id)?.text === text) continue;
    const [was, now] = [fileContent(text), fileContent(told.get(id)?.text ?? "")];
    const removed = reader !== "owner" || isPrivateName(source) ? removedPassages(was, now, reader === "owner") : [];
    add(source, [...removed, ...secrets(was, now)].filter(lasting));
  }
  for (const [path, text = ""] of fileTexts(old, before)) {
    const file = resolve(workspace, String(path));
    if (/^(USER|MEMORY|memory[\\/].+)\.md$/.test(relative(workspace, file))) add(file, passagesOf(String(text)));
  }
  for (const [note, path = ""] of (values.opening ?? "").matchAll(DAILY_NOTE))
    add(JSON.parse(path), passagesOf(fileContent(note)));
  const copied = secrets(copiedNotes(old).replace(/^[+-]/gm, ""), "");
  if (copied.length) add(resolve(workspace, "MEMORY.md"), copied);
  return quotes;
}

/** Requests of format 1 asked for no summary of thinking and had no breakpoint, which an export of one must know. */
function requestOf({ request }: Entry1): Entry["request"] {
  if (!request) return undefined;
  const { api, cacheRetention } = request.model;
  const keyOnly = ["openai-responses", "openai-chat"].includes(api) && cacheRetention !== "long";
  const overrides = { hidesThinking: false, thinksAlways: false, ...(keyOnly && { cache: "key" as const }) };
  return { ...request, model: { ...request.model, overrides } };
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
    request: requestOf(old),
    quotes: quotesIn(old, before),
    due: values.rebase ?? (REMOVAL.test(copiedNotes(old)) ? "deleted" : undefined),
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
