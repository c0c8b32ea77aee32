import type { ContextReport } from "../inspect/context.js";
import type { ReportFacts } from "../inspect/next-turn.js";
import type { AgentCore } from "../runtimes/core.js";

export type { ContextReport, ReportFacts };

/** None of these stores or sends anything. With a session, a fact that is left out stays as on its last turn. */
export interface Reports {
  /** Where the tokens of the next request go. */
  context(facts?: ReportFacts): Promise<ContextReport>;
}

export const reportsFor = (core: AgentCore): Reports => ({
  context: async (facts = {}) => (await import("../inspect/context.js")).contextReport(core, facts),
});
