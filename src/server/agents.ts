import type { Agent, AgentOptions, BackgroundOutcome, Settings } from "../index.js";
import { openAgent } from "../index.js";
import { codeOf, messageOf } from "../text/notice.js";
import { log, loggable } from "./log.js";
import type { Webhook } from "./webhook.js";

/** Opens every agent that is served, the default one first, and sends what they say unasked to the webhook. */
export async function openAgents(
  settings: Settings,
  options: AgentOptions,
  webhook: Webhook | undefined,
): Promise<Map<string, Agent>> {
  const agents = new Map<string, Agent>();

  /** Whose chat a session is, since the receiver may never have seen its key. An outage must not hold a message back. */
  async function chatOf(agent: string, session: string): Promise<object> {
    const stored = await agents
      .get(agent)
      ?.sessions.get(session)
      .catch(() => undefined);
    if (!stored?.facts) return {};
    const { chat = "direct", sender = "owner", group } = stored.facts;
    const person = chat === "direct" ? (stored.party?.id ?? stored.account) : undefined;
    return { chat, sender, group, user: stored.facts.user?.id ?? stored.account, sender_id: person };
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
    const event = {
      agent,
      ...outcome,
      ...(await chatOf(agent, session)),
      ...result?.reply,
      silent: undefined,
      error,
    };
    // The webhook has logged its own failure.
    await webhook?.({ type: error ? "error" : "reply", ...event }).catch(() => undefined);
  }

  const deliver: AgentOptions["deliver"] =
    webhook &&
    (async ({ agentId: agent, message: text, media, asVoice: audioAsVoice = false, ...address }) => {
      const chat = await chatOf(agent, address.session);
      await webhook({
        type: "message",
        agent,
        ...address,
        ...chat,
        text,
        media: media ? [media] : [],
        audioAsVoice,
      });
    });

  const shared = { ...options, onBackground, deliver };
  agents.set(settings.agentId, await openAgent(shared));
  for (const agentId of options.agentId ? [] : settings.agentIds.filter((id) => !agents.has(id))) {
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
