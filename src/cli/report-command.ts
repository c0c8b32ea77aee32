import type { Agent, TurnFacts } from "../index.js";
import { type PromptOptions, withAgent } from "./options.js";
import { printJson, printReport } from "./output.js";

export interface ReportOptions extends PromptOptions {
  json?: boolean;
}

/** Runs a report and prints it. A session that was typed and does not exist is a mistake, not a new session. */
export const showReport = <Report>(
  { json, ...options }: ReportOptions,
  make: (agent: Agent, facts: TurnFacts) => Promise<Report>,
  format: (report: Report) => string,
): Promise<void> =>
  withAgent(options, async (agent, facts) => {
    if (facts.session) await agent.sessions.get(facts.session, facts);
    const report = await make(agent, facts);
    if (json) printJson(report);
    else printReport(format(report));
  });
