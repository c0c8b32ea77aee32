import { heartbeatPrompt } from "../config/agents.js";
import type { Setup } from "../config/setup.js";
import type { OpenSession } from "../session/sessions.js";
import { addUsage, NO_USAGE, type SessionState } from "../session/state.js";
import { messageOf, type Notice, ProemError } from "../text/notice.js";
import { splitThinking } from "../text/thinking.js";
import { RepeatGuard } from "../tools/repeats.js";
import { hasHeartbeatTask } from "../workspace/heartbeat.js";
import type { AgentCore } from "./core.js";
import { storedSessionKey } from "./default-session.js";
import { HARNESSES } from "./harnesses.js";
import type { TurnFacts, TurnRequest, TurnResult } from "./options.js";
import { ledgerOf, placeInSession } from "./plan.js";
import { parseReply, type Reply } from "./reply.js";
import { thinkingFilter } from "./think-tags.js";
import type { Harness, Outcome, Turn } from "./turn.js";

const WAKE = "Act on the events above. Tell the user what they need to know.";

const ASK_AGAIN = "Your last reply was empty. Give your answer now.";
const EMPTY_REPLY = {
  twice: "The model gave an empty reply, and again when it was asked once more. Try again, or use another model.",
  filter: "The provider's filter stopped the reply before it had any text. Reword the message.",
  length: "The reply reached its length limit before it had any text. Raise params.maxTokens.",
};

export const messageFor = ({ message, trigger }: TurnRequest, { settings }: Setup): string =>
  message || (trigger === "heartbeat" ? heartbeatPrompt(settings) : trigger === "wake" ? WAKE : "");

export function harnessOf({ harness }: TurnFacts, { settings }: Setup): string {
  const name = harness ?? settings.harness ?? "embedded";
  if (Object.hasOwn(HARNESSES, name)) return name;
  throw new ProemError(
    "unknown-harness",
    `There is no harness "${name}". Use one of: ${Object.keys(HARNESSES).join(", ")}.`,
  );
}

/** Why a turn needs no model. */
export function reasonToSkip(
  core: AgentCore,
  setup: Setup,
  { values }: SessionState,
  { trigger, message }: TurnRequest,
): string | undefined {
  if (message || values.pending?.length) return undefined;
  if (trigger === "wake") return "no event is waiting";
  if (trigger !== "heartbeat") return undefined;
  const file = core.workspace(setup).files.find(({ name }) => name === "HEARTBEAT.md");
  if (file?.fault) throw new ProemError(file.fault.code, `${file.fault.message} ${file.fault.fix}`);
  // With no file at all, a prompt of the operator's own is the task.
  return hasHeartbeatTask(file?.text ?? setup.settings.heartbeat?.prompt) ? undefined : "HEARTBEAT.md holds no task";
}

/** Keeps only the attachments that this audience may have. */
async function withPermittedMedia(reply: Reply, turn: Turn, { assembly }: Outcome): Promise<Reply> {
  if (!reply.media.length) return reply;
  const [{ permittedMedia }, { toolContext }] = await Promise.all([
    import("../tools/files/access.js"),
    import("./tool-runner.js"),
  ]);
  const context = await toolContext(turn, assembly);
  const media = reply.media.flatMap((reference) => {
    try {
      return permittedMedia(reference, context);
    } catch (error) {
      turn.notice({
        level: "warning",
        code: "media-refused",
        message: `An attachment was left out: ${messageOf(error)}`,
      });
      return [];
    }
  });
  return { ...reply, media, silent: !reply.text && !media.length && !reply.speech?.text };
}

/** Sets up a turn in a session whose lock is held. `notices` collects what the turn reports. */
export async function openTurn(
  core: AgentCore,
  session: OpenSession,
  request: TurnRequest,
  notices: Notice[] = [],
): Promise<Turn> {
  const { setup } = await core.sources();
  const { message: _, onEvent, signal, approve: __, ...facts } = request;
  const emit: Turn["emit"] = (event) => onEvent?.(event);
  const seen = new Set<string>();
  const stopping = new AbortController();
  return {
    ...placeInSession(setup.config, session.state, facts),
    core,
    setup,
    session,
    request,
    message: messageFor(request, setup),
    signal: AbortSignal.any([stopping.signal, ...(signal ? [signal] : [])]),
    stop: (error) => stopping.abort(error),
    repeats: new RepeatGuard(),
    emit,
    notice(notice) {
      if (seen.has(notice.message)) return;
      seen.add(notice.message);
      notices.push(notice);
      emit({ type: "notice", notice });
    },
  };
}

/** Runs a harness once, with `<think>` blocks taken for reasoning. */
async function ask(turn: Turn, harness: Harness): Promise<Outcome> {
  const shows = (): boolean => (turn.facts.reasoning ?? turn.setup.settings.reasoningDefault ?? "off") !== "off";
  const filter = thinkingFilter(turn.emit, shows);
  const outcome = await harness({ ...turn, emit: filter.push });
  filter.flush();
  return { ...outcome, text: splitThinking(outcome.text).text };
}

/** Runs a harness until it has an answer. A model that means to be silent says so, so an empty reply is a failure. */
async function answered(turn: Turn, harness: Harness): Promise<Outcome> {
  const first = await ask(turn, harness);
  const { chat, delivery, trigger = "user" } = turn.facts;
  if (first.text.trim() || first.ended === "step-limit" || delivery === "message-tool") return first;
  // To press for an answer would make the model speak in a group where nobody addressed it.
  if (chat === "group" && trigger === "user" && !first.ended) {
    turn.notice({ level: "warning", code: "empty-reply", message: "The model's reply was empty, so nothing is said." });
    return first;
  }
  const quiet = { ...turn.facts, senderId: undefined, senderName: undefined, messageId: undefined };
  const last = first.ended ? first : await ask({ ...turn, facts: quiet, message: ASK_AGAIN }, harness);
  if (!last.text.trim() && last.ended !== "step-limit")
    throw new ProemError("empty-reply", EMPTY_REPLY[last.ended ?? "twice"]);
  return { ...last, usage: addUsage(first.usage, last.usage), decision: first.decision };
}

/** One turn in a session whose lock is held. Without `commands`, a leading slash is plain text. */
export async function runInSession(
  core: AgentCore,
  session: OpenSession,
  request: TurnRequest,
  { commands = true } = {},
): Promise<TurnResult> {
  const { key } = session;
  const notices: Notice[] = [];
  const turn = await openTurn(core, session, request, notices);
  const { setup, facts } = turn;
  const answer = (text: string, skipped?: string): TurnResult => ({
    session: key,
    text,
    reply: parseReply(text),
    usage: NO_USAGE,
    skipped,
    notices,
  });

  const skipped = reasonToSkip(core, setup, session.state, request);
  if (skipped) return answer("", skipped);
  if (!turn.message.trim())
    throw new ProemError("no-message", "There is no message. Give one with -m, or on standard input.");
  // A reply that cannot be stored would be paid for and lost.
  await (await core.sessions()).checkWritable(key);
  if (commands && (facts.trigger ?? "user") === "user" && turn.message.trimStart().startsWith("/")) {
    const result = await (await import("./commands.js")).runCommand(turn);
    if (result && "answer" in result) return { ...answer(result.answer), usage: result.usage ?? NO_USAGE };
    turn.message = result?.message ?? turn.message;
  }

  if (session.state.values.boundBefore !== undefined) {
    const message = `Session "${key}" belongs to a program that keeps its own history. Use another session key.`;
    throw new ProemError("bad-session", message);
  }
  const load = HARNESSES[harnessOf(facts, setup)] as () => Promise<Harness>;
  const outcome = await answered(turn, await load());
  const { text, usage, decision } = outcome;
  const reply = parseReply(text, {
    heartbeat: facts.trigger === "heartbeat",
    ackMaxChars: setup.settings.heartbeat?.ackMaxChars,
  });
  const ledger = ledgerOf(decision);
  return { session: key, text, reply: await withPermittedMedia(reply, turn, outcome), usage, ledger, notices };
}

/** One turn in a stored session, on whichever harness it names. */
export async function runTurn(
  core: AgentCore,
  request: TurnRequest,
  options?: { commands?: boolean },
): Promise<TurnResult> {
  const sessions = await core.sessions();
  const key = await storedSessionKey(core, request);
  return sessions.open(
    key,
    (session) => runInSession(core, session, { ...request, session: key }, options),
    request.signal,
  );
}
