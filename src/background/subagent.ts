import { chosenModel } from "../models/connection.js";
import { modelRefs } from "../models/resolve.js";
import type { ThinkingLevel } from "../prompt/facts.js";
import { partyOf } from "../session/speaker.js";
import { clip } from "../text/clip.js";
import { cutMarkdown } from "../text/cut.js";
import { messageOf } from "../text/notice.js";
import { literal } from "../text/quote.js";
import { MAX_TIMER_MS } from "../tools/shell/command.js";
import type { Parent, Subagent, Task } from "../tools/tool.js";
import type { Runtime } from "../turn/turn.js";
import type { TurnRequest, TurnResult } from "../turn/types.js";

const BRIEF =
  "You are a sub-agent. Do the one task that you are given, and end with a short report for the agent that asked.";
const MAX_REMEMBERED = 100;
const MAX_RESULT_CHARS = 16_000;

/** Starts a sub-agent with a ledger of its own and no right that its parent lacks. Its result wakes the parent. */
export async function spawnSubagent(
  runtime: Runtime,
  runTurn: (request: TurnRequest) => Promise<TurnResult>,
  parent: Parent,
  { task, label = clip(task, 40), model, thinking, runTimeoutSeconds: asked }: Task,
): Promise<Subagent> {
  const { setup } = await runtime.sources.current();
  const inherited = parent.facts;
  const limits = setup.settings.subagents ?? {};
  const { maxSpawnDepth = 1, maxChildrenPerAgent = 5, maxConcurrent = 8, runTimeoutSeconds = 1800 } = limits;
  const background = await runtime.background();
  const depth = parent.depth + 1;
  const running = background.children.filter(({ status }) => status === "running");
  if (depth > maxSpawnDepth) throw new Error(`Sub-agents may nest only ${maxSpawnDepth} deep. Do this task yourself.`);
  if (
    running.length >= maxConcurrent ||
    running.filter(({ requester }) => requester === parent.key).length >= maxChildrenPerAgent
  ) {
    throw new Error("Too many sub-agents are running. Wait for a result, or do this task yourself.");
  }

  const cancel = new AbortController();
  const signal = AbortSignal.any([cancel.signal, background.lifetime(parent.key)]);
  const session = `subagent:${crypto.randomUUID()}`;
  const request: TurnRequest = {
    session,
    message: task,
    mode: "minimal",
    harness: inherited.harness,
    chat: inherited.chat,
    sender: inherited.sender,
    account: inherited.account,
    user: inherited.user,
    group: inherited.group && { id: inherited.group.id },
    toolsWithin: inherited.toolsWithin,
    host: inherited.host,
    window: model ? undefined : inherited.window,
    model: (model && chosenModel(setup, model, inherited.harness)) || (modelRefs(limits.model)[0] ?? inherited.model),
    thinking: (thinking as ThinkingLevel | undefined) ?? inherited.thinking,
    extraContext: BRIEF,
    approve: parent.approve,
    signal,
  };
  runtime.clients.set(session, runtime.clients.get(parent.key, request.model ?? ""));
  const child: Subagent = {
    session,
    requester: parent.key,
    label,
    startedAt: Date.now(),
    status: "running",
    signal,
    stop() {
      child.status = "cancelled";
      cancel.abort(new Error("it was cancelled"));
    },
  };
  background.children = [
    ...background.children.filter((one, index, all) => one.status === "running" || all.length - index < MAX_REMEMBERED),
    child,
  ];

  async function work(): Promise<void> {
    const seconds = Math.min(...[runTimeoutSeconds, Number(asked)].filter((limit) => limit > 0));
    const late = (): void => cancel.abort(new Error(`it took longer than ${seconds} s`));
    const timer = setTimeout(late, Math.min(seconds * 1000, MAX_TIMER_MS));
    let outcome: string;
    try {
      await (await runtime.sessions()).open(session, (own) =>
        own.commit({
          set: { kind: { type: "subagent", parent: parent.key, depth, label }, party: partyOf(inherited) },
        }),
      );
      const { text } = await runTurn(request);
      child.status = "done";
      outcome = `finished. Its report:\n${cutMarkdown(text, MAX_RESULT_CHARS).text || "(It gave none, because it ran out of steps.)"}`;
    } catch (error) {
      // The parent knows of its own cancelling, and a turn to say so would cost tokens.
      if (child.status === "cancelled") return;
      child.status = "failed";
      outcome = `failed: ${messageOf(signal.aborted ? signal.reason : error)}`;
    } finally {
      clearTimeout(timer);
    }
    await background.wake(parent.key, `The sub-agent ${literal(label)} ${outcome}`);
  }
  background.track(work());
  return child;
}
