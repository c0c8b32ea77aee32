import { expiryOf } from "../ledger/expiry.js";
import { sessionCost } from "../session/spent.js";
import { addUsage, NO_USAGE } from "../session/state.js";
import type { Notice } from "../text/notice.js";
import { loadTokenCounter, type TokenCounter } from "../tokens/count.js";
import type { Runtime } from "../turn/turn.js";
import type { Cost } from "../wire/model.js";
import type { Usage } from "../wire/wire.js";
import type { NextTurn, ReportFacts } from "./next-turn.js";
import { nextTurn } from "./next-turn.js";
import { isEstimate, partsOf, tokensIn } from "./parts.js";
import { sessionLog } from "./stored-session.js";
import { describeStep, type LedgerStep, modelName, type TimelineRow, timelineOf } from "./timeline.js";

export interface Forecast extends LedgerStep {
  totalTokens: number;
  /** What the last request should have left in the cache, and the rest. */
  cachedTokens: number;
  processedTokens: number;
  /** The cache's known lifetime has passed, so nothing is expected from it. */
  cold: boolean;
}

export interface SessionExplanation {
  session: string;
  turns: TimelineRow[];
  /** What the provider reported for the whole session. */
  usage: Usage;
  /** In dollars. It is null where a price is unknown. */
  cost: Cost | null;
  /** The next turn, with the files as they are now. It is absent where `runBy` is set. */
  next?: Forecast;
  /** Who builds the requests, where Proem does not. */
  runBy?: string;
  /** Whether the o200k counts of notes and of the next turn are estimates. */
  estimate: boolean;
  notices: Notice[];
}

function forecast({ assembly: { model }, before, sent, step }: NextTurn, count: TokenCounter): Forecast {
  const options = { api: model?.settings.api };
  const parts = partsOf(sent, count, options);
  // The last reply was never part of a request, so no cache has it yet.
  const replied = before.items.findLastIndex((item) => item.kind === "message" && item.message.role === "assistant");
  const last = partsOf({ head: before.head, items: before.items.slice(0, Math.max(replied, 0)) }, () => 0, options);
  let same = parts.findIndex(({ text }, index) => text !== last[index]?.text);
  // Anthropic's cache ends at a mark, and the marks that outlast a rebase close each side of the boundary.
  if (same < last.length && options.api === "anthropic-messages")
    same = parts.findIndex(({ placement }) => placement === last[same]?.placement);
  const cold = Date.now() >= ((model && expiryOf(before, model.cache)) ?? Number.POSITIVE_INFINITY);
  const cachedTokens =
    cold || modelName(before.head) !== modelName(sent.head) ? 0 : tokensIn(parts.slice(0, Math.max(same, 0)));
  const totalTokens = tokensIn(parts);
  return {
    ...describeStep(before, step, count),
    totalTokens,
    cachedTokens,
    processedTokens: totalTokens - cachedTokens,
    cold,
  };
}

/** What each turn of a session appended or why it rebased, and what the next would cost. */
export async function explainSession(runtime: Runtime, facts: ReportFacts): Promise<SessionExplanation> {
  const { session, entries } = await sessionLog(runtime, facts);
  const [turn, count] = await Promise.all([nextTurn(runtime, { ...facts, session }), loadTokenCounter()]);
  const { assembly, before, runBy, withdraws } = turn;
  const turns = timelineOf(entries, count).map((row) => (withdraws ? { ...row, note: undefined } : row));
  return {
    session,
    turns,
    usage: turns.reduce((sum, { usage }) => addUsage(sum, usage), NO_USAGE),
    cost: sessionCost(before),
    next: runBy ? undefined : forecast(turn, count),
    runBy,
    estimate: isEstimate(assembly.model?.ref),
    notices: assembly.report.notices,
  };
}
