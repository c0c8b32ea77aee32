import type { Sources } from "../assemble/sources.js";
import { renewalAt } from "../ledger/expiry.js";
import { cacheKeyOf } from "../models/request.js";
import type { LanguageModel } from "../models/sdk.js";
import { splitModel } from "../models/sdk.js";
import type { OpenSession } from "../session/sessions.js";
import { costBetween } from "../session/spent.js";
import type { SessionState } from "../session/state.js";
import { NO_USAGE } from "../session/state.js";
import type { Notice } from "../text/notice.js";
import { messageOf, ProemError } from "../text/notice.js";
import { stated } from "../text/values.js";
import { RepeatGuard } from "../tools/repeats.js";
import type { FileAccess } from "../tools/tool.js";
import type { Cost } from "../wire/model.js";
import { answer } from "./answer.js";
import { dropIdleHeartbeat, hasHeartbeatWork } from "./heartbeats.js";
import { nextTurnWithin } from "./next-turn.js";
import type { Reply } from "./reply.js";
import { parseReply } from "./reply.js";
import { driverName, resolveTurn } from "./resolve.js";
import { sessionKey } from "./session-key.js";
import type { Runtime, Turn } from "./turn.js";
import type { RunRequest, TurnRequest, TurnResult } from "./types.js";

/** Why a turn needs no model. */
export function reasonToSkip(
  sources: Sources,
  { inbox }: SessionState,
  { trigger, message }: TurnRequest,
): string | undefined {
  if (message || inbox.events?.length) return undefined;
  if (trigger === "wake") return "no event is waiting";
  if (trigger !== "heartbeat") return undefined;
  const file = sources.scan().files.find(({ name }) => name === "HEARTBEAT.md");
  if (file?.fault) throw new ProemError(file.fault.code, `${file.fault.message} ${file.fault.fix}`);
  return hasHeartbeatWork(sources) ? undefined : "HEARTBEAT.md holds no task";
}

/** Keeps only the attachments that this audience may have. */
async function withPermittedMedia(reply: Reply, { notice }: Turn, access: FileAccess): Promise<Reply> {
  if (!reply.media.length) return reply;
  const { permittedMedia } = await import("../tools/files/access.js");
  const media = reply.media.flatMap((reference) => {
    try {
      return permittedMedia(reference, access);
    } catch (error) {
      notice({ level: "warning", code: "media-refused", message: `An attachment was left out: ${messageOf(error)}` });
      return [];
    }
  });
  return { ...reply, media, silent: !reply.text && !media.length && !reply.speech?.text };
}

/** Sets up a turn in a session whose lock is held. `notices` collects what the turn reports. */
export async function openTurn(
  runtime: Runtime,
  session: OpenSession,
  request: TurnRequest,
  notices: Notice[] = [],
): Promise<Turn> {
  const { onEvent, signal, approve, ...facts } = request;
  const emit: Turn["emit"] = (event) => onEvent?.(event);
  const repeats = new RepeatGuard();
  const seen = new Set<string>();
  const input = resolveTurn(await runtime.sources.current(), session, facts);
  return {
    ...input,
    nextWithinMs: await nextTurnWithin(runtime, input),
    staysUp: runtime.pauses.warmers > 0,
    runtime,
    signal: AbortSignal.any([repeats.signal, ...(signal ? [signal] : [])]),
    approve: approve ?? runtime.approve,
    repeats,
    emit,
    notice(notice) {
      if (seen.size === seen.add(notice.message).size) return;
      notices.push(notice);
      emit({ type: "notice", notice });
    },
  };
}

/** One turn in a session whose lock is held. */
export async function runInSession(
  runtime: Runtime,
  session: OpenSession,
  request: TurnRequest,
  client?: LanguageModel,
): Promise<TurnResult> {
  const { key, state } = session;
  const notices: Notice[] = [];
  const turn = await openTurn(runtime, session, request, notices);
  const { sources, facts } = turn;
  runtime.clients.set(key, client);
  const cost = (): Cost | null => costBetween(state.spent, session.state.spent);
  const result = (text: string): TurnResult => ({
    session: key,
    text,
    reply: parseReply(text),
    usage: NO_USAGE,
    cost: cost(),
    notices,
  });

  const skipped = reasonToSkip(sources, state, request);
  if (skipped) return { ...result(""), skipped };
  if (!turn.message.trim() && !turn.parts)
    throw new ProemError("no-message", "There is no message. Give one with -m, or on standard input.");
  // A reply that cannot be stored would be paid for and lost.
  await (await runtime.sessions()).checkWritable(key);
  if (turn.facts.user && !state.party) await session.claim(String(turn.facts.user.id));
  // A sub-agent's task is written by a model, so a leading slash in it is plain text.
  if (
    state.kind.type !== "subagent" &&
    !turn.parts &&
    (facts.trigger ?? "user") === "user" &&
    turn.message.trimStart().startsWith("/")
  ) {
    const command = await (await import("./commands.js")).runCommand(turn);
    if (command && "answer" in command) return { ...result(command.answer), usage: command.usage ?? NO_USAGE };
    turn.message = command?.message ?? turn.message;
  }
  if (session.state.kind.type === "external") {
    const message = `Session "${key}" belongs to a program that keeps its own history. Use another session key.`;
    throw new ProemError("bad-session", message);
  }

  const driver = await runtime.driver(driverName(facts, sources.setup));
  const { text, usage, ended, decision, assembly } = await answer(turn, driver);
  const { ackMaxChars } = sources.setup.settings.heartbeat ?? {};
  const parsed = parseReply(text, { heartbeat: facts.trigger === "heartbeat", ackMaxChars });
  const reply = await withPermittedMedia(parsed, turn, assembly.access);
  if (facts.trigger === "heartbeat" && reply.silent && !ended && !request.message)
    await dropIdleHeartbeat(session, state, text);
  const { model, prompt } = assembly;
  if (model?.warming && session.state.kind.type === "chat" && !session.state.thread) {
    // A session of one turn is noted for the head that it keeps cached, and is never renewed.
    const dueAt = state.asked ? renewalAt(session.state, model.cache) : Number.POSITIVE_INFINITY;
    runtime.pauses.watch(key, cacheKeyOf(prompt), dueAt);
  }
  return { session: key, text, reply, usage, cost: cost(), ledger: decision, ...stated({ ended }), notices };
}

/** One turn in a stored session, on whichever driver it names. */
export async function runTurn(runtime: Runtime, given: RunRequest): Promise<TurnResult> {
  const [model, client] = splitModel(given.model);
  const request = { ...given, model };
  const key = await sessionKey(runtime, request);
  return (await runtime.sessions()).open(
    key,
    (session) => runInSession(runtime, session, request, client),
    request.signal,
  );
}
