import { heartbeatEveryMs } from "../config/agents.js";
import type { AgentCore } from "../runtimes/core.js";
import { storedSessionKey } from "../runtimes/default-session.js";
import type { TurnFacts } from "../runtimes/options.js";
import { inActiveHours } from "../runtimes/scheduler.js";
import type { Notice } from "../text/notice.js";
import { hasHeartbeatTask } from "../workspace/heartbeat.js";
import { measure } from "./context.js";
import { nextTurn } from "./next-turn.js";

const DAY_MS = 86_400_000;
/** Active hours are sampled this many times a day. */
const SAMPLES = 288;

export interface HeartbeatCost {
  perDay: number;
  /** The input of one heartbeat's first request, in o200k tokens. */
  tokensEach: number;
  tokensPerDay: number;
  /** The cache is known to expire between one heartbeat and the next. */
  uncached: boolean;
}

/** What heartbeats send in a day, with the notices of a heartbeat's turn. It is undefined where they call no model. */
export async function heartbeatCost(
  core: AgentCore,
  facts: TurnFacts,
): Promise<{ cost: HeartbeatCost; notices: Notice[] } | undefined> {
  const { setup } = await core.sources();
  const { isolatedSession, lightContext, model, prompt } = setup.settings.heartbeat ?? {};
  const every = heartbeatEveryMs(setup.config, setup.agentId);
  const file = core.workspace(setup).files.find(({ name }) => name === "HEARTBEAT.md");
  if (!every || !hasHeartbeatTask(file?.text ?? prompt)) return undefined;

  const where = isolatedSession
    ? { light: lightContext, model: model ?? facts.model }
    : { session: await storedSessionKey(core, {}), model: facts.model };
  const turn = await nextTurn(
    core,
    { ...where, harness: facts.harness, trigger: "heartbeat" },
    { startHarness: false },
  );
  const { totalTokens, notices } = await measure(turn);
  const times = Array.from({ length: SAMPLES }, (_, index) => Date.now() + (index * DAY_MS) / SAMPLES);
  const active = setup.settings.heartbeat?.activeHours ? times.filter((time) => inActiveHours(setup, time)) : times;
  const perDay = Math.round((100 * DAY_MS * active.length) / SAMPLES / every) / 100;
  const uncached = every >= (turn.assembly.model?.cacheTtlMs ?? Number.POSITIVE_INFINITY);
  return {
    cost: { perDay, tokensEach: totalTokens, tokensPerDay: Math.round(perDay * totalTokens), uncached },
    notices,
  };
}
