import { inActiveHours } from "../background/scheduler.js";
import { heartbeatEveryMs } from "../config/agents.js";
import type { Model } from "../models/resolve.js";
import type { TurnFacts } from "../session/facts.js";
import { figure } from "../text/figures.js";
import type { Notice } from "../text/notice.js";
import { hasHeartbeatWork } from "../turn/heartbeats.js";
import { sessionKey } from "../turn/session-key.js";
import type { Runtime } from "../turn/turn.js";
import { measure } from "./measure.js";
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
  runtime: Runtime,
  facts: TurnFacts,
): Promise<{ cost: HeartbeatCost; notices: Notice[]; model?: Model } | undefined> {
  const sources = await runtime.sources.current();
  const { setup } = sources;
  const { isolatedSession, lightContext, model } = setup.settings.heartbeat ?? {};
  const every = heartbeatEveryMs(setup.config, setup.agentId);
  if (!every || !hasHeartbeatWork(sources)) return undefined;

  const where = isolatedSession
    ? { light: lightContext, model: model ?? facts.model }
    : { session: await sessionKey(runtime, {}), model: facts.model };
  const turn = await nextTurn(runtime, { ...where, harness: facts.harness, trigger: "heartbeat" }, { offline: true });
  const { totalTokens, notices } = await measure(turn);
  const times = Array.from({ length: SAMPLES }, (_, index) => Date.now() + (index * DAY_MS) / SAMPLES);
  const active = setup.settings.heartbeat?.activeHours ? times.filter((time) => inActiveHours(setup, time)) : times;
  const perDay = Math.round((100 * DAY_MS * active.length) / SAMPLES / every) / 100;
  const terms = turn.assembly.model?.cache;
  const lifeMs = (terms?.retention !== "short" && terms?.long?.ttlMs) || terms?.ttlMs;
  const uncached =
    !terms?.atLeast &&
    every >= (lifeMs ?? Number.POSITIVE_INFINITY) &&
    (isolatedSession || !turn.assembly.model?.warming);
  return {
    cost: {
      perDay,
      tokensEach: totalTokens,
      tokensPerDay: Math.round(perDay * totalTokens),
      uncached,
    },
    notices,
    model: turn.assembly.model,
  };
}

export function heartbeatNotice({ perDay, tokensEach, tokensPerDay, uncached }: HeartbeatCost): Notice {
  const cache = uncached ? " The cache expires between them, so each is paid in full." : "";
  return {
    level: "info",
    code: "heartbeat-cost",
    message: `While a scheduler runs, heartbeats send about ${figure(tokensPerDay)} tokens a day: ${perDay} of ${figure(tokensEach)} each.${cache}`,
    fix: "To spend less, raise heartbeat.every, set heartbeat.activeHours, or turn on heartbeat.isolatedSession and lightContext.",
  };
}
