import type { Runtime } from "../turn/turn.js";
import { type Guidance, guidanceFor } from "./advice/guidance.js";
import { type Measurement, measure } from "./measure.js";
import { nextTurn, type ReportFacts } from "./next-turn.js";
import type { RequestPart } from "./parts.js";

export interface ContextReport<P = Omit<RequestPart, "text">> extends Measurement<P>, Guidance {}

/** The report with the text of each part. */
export async function contextWithText(runtime: Runtime, facts: ReportFacts): Promise<ContextReport<RequestPart>> {
  const turn = await nextTurn(runtime, facts);
  const measured = await measure(turn, facts.session);
  const { heartbeat: _, ...guidance } = await guidanceFor(runtime, facts, turn, measured);
  return { ...measured, ...guidance };
}

export const withoutText = (report: ContextReport<RequestPart>): ContextReport => ({
  ...report,
  parts: report.parts.map(({ text: _, ...part }) => part),
});

/** Where the tokens of the next request go, and what to do about it. */
export const contextReport = async (runtime: Runtime, facts: ReportFacts): Promise<ContextReport> =>
  withoutText(await contextWithText(runtime, facts));
