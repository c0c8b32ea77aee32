import { sha256 } from "../disk/hash.js";
import type { Model } from "../models/resolve.js";
import { toPrompt } from "../prompt/blocks.js";
import type { Decision } from "../session/ledger.js";
import type { Head, Item, Step, ToolSpec } from "../session/record.js";
import { stamped } from "../session/sessions.js";
import { apply } from "../session/state.js";
import { textOf, toMessages } from "../session/transcript.js";
import { type Notice, ProemError } from "../text/notice.js";
import { seal } from "../text/quote.js";
import { isRecord } from "../text/values.js";
import type { AgentCore } from "./core.js";
import { sessionKeyOf } from "./facts.js";
import type { TurnFacts, TurnResult } from "./options.js";
import { assembleInSession, placeInSession, planTurn } from "./plan.js";

export interface Message {
  role: string;
  content?: unknown;
}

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

/** Seals every string, and leaves images and other objects as they are. */
function sealed<T>(value: T): T {
  if (typeof value === "string") return seal(value) as T;
  if (Array.isArray(value)) return value.map(sealed) as T;
  if (!isRecord(value) || Object.getPrototypeOf(value) !== Object.prototype) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, sealed(item)])) as T;
}

/** Cache marks move from turn to turn, and do not make a message another one. */
const fingerprint = (message: Message): string =>
  sha256(
    JSON.stringify(message, (key, value) => (key === "providerOptions" || key === "cache_control" ? undefined : value)),
  ).slice(0, 32);

const isSystem = ({ role }: Message): boolean => role === "system" || role === "developer";

/** Anthropic's format puts tool results in a user message, where no note may come before them. */
const isPersonsTurn = (message?: Message): boolean =>
  message?.role === "user" &&
  !(Array.isArray(message.content) && message.content.some((part) => part?.type === "tool_result"));

function withoutReasoning<M extends Message>(message: M): M {
  if (message.role !== "assistant" || !Array.isArray(message.content)) return message;
  const content = message.content.filter(
    (part) => !["reasoning", "thinking", "redacted_thinking"].includes(part?.type),
  );
  return content.length ? { ...message, content } : message;
}

/** The session call for a caller that runs its own loop. Repeating a call gives the same bytes. */
export async function prepare<M extends Message>(
  core: AgentCore,
  { messages: all, tools = [], ...request }: PrepareRequest<M>,
  api?: string,
): Promise<Prepared<M> & { model?: Model }> {
  const start = all.findIndex((message) => !isSystem(message));
  if (start < 0) throw new ProemError("no-message", "messages has no user message. Add one.");
  const messages = all.slice(start);
  const own = all.slice(0, start).map(({ content }) => textOf({ role: "system", content }));
  const instructions = [request.instructions ?? [], own].flat().join("\n\n") || undefined;
  const ownTools = tools.map((tool) =>
    typeof tool === "string" ? { name: tool, description: "", parameters: {} } : tool,
  );
  const hashes = messages.map(fingerprint);
  const lastTurn = messages.findLastIndex(isPersonsTurn);

  return (await core.sessions()).open(sessionKeyOf(request), async (session) => {
    const placed = placeInSession(session.state, { ...request, instructions });
    const { items: stored } = session.state;
    if (stored.some(({ kind }) => kind === "message")) {
      throw new ProemError(
        "bad-session",
        `Session "${session.key}" holds turns that Proem ran itself. Use another session key.`,
      );
    }
    const positions = stored.flatMap((item, index) => (item.kind === "foreign" ? { index, sha256: item.sha256 } : []));
    const differs = positions.findIndex((known, index) => known.sha256 !== hashes[index]);
    // Notes belong to a user message, so a history is taken up again from one.
    const shared = differs < 0 ? positions.length : Math.min(differs, Math.max(lastTurn, 0));
    const rewound: Step = differs < 0 ? {} : { keep: positions[shared]?.index ?? 0, values: { date: null } };
    const state = apply(session.state, stamped(rewound));
    const foreign = (from: number, to?: number): Item[] =>
      hashes.slice(from, to).map((hash) => ({ kind: "foreign", sha256: hash }));

    const message = textOf({ role: "user", content: messages[lastTurn]?.content ?? "" });
    const assembly = await assembleInSession(core, state, placed.facts, {
      ownTools,
      api,
      message,
      messages: () => messages,
    });
    const isNewTurn = lastTurn >= shared || !state.head || differs >= 0;
    let decision: Decision = { kind: "keep" };
    if (isNewTurn || lastTurn === messages.length - 1) {
      const force = differs < 0 ? undefined : "history";
      const plan = planTurn(state, assembly, placed, { items: foreign(shared, lastTurn + 1), force, inUserTurn: true });
      // The same messages again are a retry. It gets no second set of notes, but still hears of a change.
      const items = isNewTurn ? plan.step.items : plan.step.items?.filter(({ kind }) => kind === "update");
      const values = {
        ...(isNewTurn && plan.step.values),
        ...(plan.step.rebase && { rebase: null, boundBefore: Math.max(lastTurn, 0) }),
      };
      decision = plan.decision;
      if (isNewTurn || decision.kind !== "keep") {
        await session.commit({
          ...plan.step,
          keep: rewound.keep,
          items: [...(items ?? []), ...foreign(Math.max(lastTurn + 1, shared))],
          values,
        });
      }
    } else if (shared < messages.length) await session.commit({ items: foreign(shared) });

    const { head, items, values } = session.state;
    const { text, stable, dynamic } = toPrompt((head as Head).blocks);
    const safe = messages.map((one, index) =>
      one.role !== "assistant" ? sealed(one) : index < (values.boundBefore ?? 0) ? withoutReasoning(one) : one,
    );
    const ledger =
      decision.kind === "rebase" ? { kind: decision.kind, reason: decision.reason } : { kind: decision.kind };
    const noted = toMessages(items, safe as (M & { content: unknown })[]);
    return { system: text, stable, dynamic, messages: noted, ledger, notices: assembly.notices, model: assembly.model };
  });
}
