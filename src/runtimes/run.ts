import { heartbeatPrompt } from "../config/agents.js";
import type { Setup } from "../config/setup.js";
import type { OpenSession } from "../session/sessions.js";
import { NO_USAGE, type SessionState } from "../session/state.js";
import { messageOf, type Notice, ProemError } from "../text/notice.js";
import { hasHeartbeatTask } from "../workspace/heartbeat.js";
import type { AgentCore } from "./core.js";
import { storedSessionKey } from "./default-session.js";
import { checkFacts } from "./facts.js";
import { HARNESSES } from "./harnesses.js";
import type { TurnFacts, TurnRequest, TurnResult } from "./options.js";
import { ledgerOf, placeInSession } from "./plan.js";
import { parseReply, type Reply } from "./reply.js";
import type { Harness, Outcome, Turn } from "./turn.js";

const WAKE = "Act on the events above. Tell the user what they need to know.";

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
  const { message: _, onEvent, signal = new AbortController().signal, approve: __, ...facts } = request;
  const emit: Turn["emit"] = (event) => onEvent?.(event);
  const seen = new Set<string>();
  return {
    ...placeInSession(session.state, facts),
    core,
    setup,
    session,
    request,
    message: messageFor(request, setup),
    signal,
    emit,
    notice(notice) {
      if (seen.has(notice.message)) return;
      seen.add(notice.message);
      notices.push(notice);
      emit({ type: "notice", notice });
    },
  };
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
  const outcome = await (await load())(turn);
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
  checkFacts(request);
  const sessions = await core.sessions();
  const key = await storedSessionKey(core, request);
  return sessions.open(
    key,
    (session) => runInSession(core, session, { ...request, session: key }, options),
    request.signal,
  );
}
