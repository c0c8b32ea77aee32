import { type Agent, coreOf, openAgent } from "../agent/agent.js";
import { agentIds } from "../config/agents.js";
import type { Setup } from "../config/setup.js";
import type { AgentOptions, BackgroundOutcome, TurnFacts } from "../runtimes/options.js";
import { EMPTY } from "../session/state.js";
import type { Store } from "../session/store.js";
import { codeOf, messageOf } from "../text/notice.js";
import { markOf } from "./history.js";
import { type Log, loggable } from "./log.js";
import type { Webhook } from "./webhook.js";

/** Opens every agent that is served, the default one first, and sends what they say unasked to the webhook. */
export async function openAgents(
  setup: Setup,
  store: Store,
  webhook: Webhook | undefined,
  log: Log,
): Promise<Map<string, Agent>> {
  const agents = new Map<string, Agent>();

  /** Whose chat a session is, since the receiver may never have seen its key. An outage must not hold a message back. */
  async function chatOf(agent: string, session: string): Promise<object> {
    const sessions = await coreOf(agents.get(agent) as Agent).sessions();
    const state = session ? await sessions.read(session).catch(() => EMPTY) : EMPTY;
    if (!state.values.facts) return {};
    const { chat = "direct", sender = "owner", group } = state.values.facts as TurnFacts;
    const { user, who = state.values.person?.id } = markOf(state) ?? {};
    return { chat, sender, group, user, sender_id: chat === "direct" ? who : undefined };
  }

  async function onBackground({
    agentId: agent,
    result,
    error,
    warnings,
    ...outcome
  }: BackgroundOutcome): Promise<void> {
    const { session, trigger } = outcome;
    for (const { level, code, path, fix } of warnings ?? result?.notices ?? [])
      if (level !== "info") log(level, "notice", { agent, session, trigger, code, path, fix });
    if (error && !warnings) log("error", "background-failed", { agent, session, trigger, error: loggable(error) });
    else if (result && !webhook)
      log("warning", "undelivered", { agent, session, trigger, fix: "Set serve.webhook.url." });
    const event = { agent, ...outcome, ...(await chatOf(agent, session)), ...result?.reply, silent: undefined, error };
    // The webhook has logged its own failure.
    await webhook?.({ type: error ? "error" : "reply", ...event }).catch(() => undefined);
  }

  const deliver: AgentOptions["deliver"] =
    webhook &&
    (async ({ agentId: agent, message: text, media, asVoice: audioAsVoice = false, ...address }) => {
      const chat = await chatOf(agent, address.session);
      await webhook({ type: "message", agent, ...address, ...chat, text, media: media ? [media] : [], audioAsVoice });
    });

  const shared = { ...setup.options, store, onBackground, deliver };
  agents.set(setup.agentId, await openAgent(shared));
  for (const agentId of setup.options.agentId ? [] : agentIds(setup.config).filter((id) => !agents.has(id))) {
    try {
      // A workspace on the command line holds the default agent's private files, so the others keep their own.
      agents.set(agentId, await openAgent({ ...shared, agentId, workspace: undefined }));
    } catch (error) {
      if (codeOf(error) !== "no-workspace") throw error;
      log("warning", "agent-skipped", { agent: agentId, error: messageOf(error) });
    }
  }
  return agents;
}
