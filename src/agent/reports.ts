import type { ContextReport } from "../inspect/context.js";
import type { DoctorReport } from "../inspect/doctor.js";
import type { SessionExplanation } from "../inspect/explain.js";
import type { ExportedRequest, ExportRequest } from "../inspect/export.js";
import type { LogExplanation, LogOptions } from "../inspect/log/explain.js";
import type { ContextMap } from "../inspect/map/page.js";
import type { ReportFacts } from "../inspect/next-turn.js";
import type { StatusReport } from "../inspect/status.js";
import type { AgentCore } from "../runtimes/core.js";

export type {
  ContextMap,
  ContextReport,
  DoctorReport,
  ExportedRequest,
  ExportRequest,
  LogExplanation,
  LogOptions,
  ReportFacts,
  SessionExplanation,
  StatusReport,
};

/** None of these stores or sends anything. With a session, a fact that is left out stays as on its last turn. */
export interface Reports {
  /** Where the tokens of the next request go. */
  context(facts?: ReportFacts): Promise<ContextReport>;
  /** The same report, with a self-contained HTML page that holds the text of every part. */
  contextMap(facts?: ReportFacts): Promise<ContextMap>;
  /** The model, window use, cache hits, cut files and pending jobs. */
  status(facts?: ReportFacts): Promise<StatusReport>;
  /** Everything that is meant for the model and does not reach it. */
  doctor(facts?: ReportFacts): Promise<DoctorReport>;
  /** What each turn of a session appended or why it rebased, and what the next would cost. */
  explain(facts?: ReportFacts): Promise<SessionExplanation>;
  /** The exact request of a past turn. */
  export(request?: ExportRequest): Promise<ExportedRequest>;
}

export const reportsFor = (core: AgentCore): Reports => ({
  context: async (facts = {}) => (await import("../inspect/context.js")).contextReport(core, facts),
  contextMap: async (facts = {}) => (await import("../inspect/map/page.js")).contextMap(core, facts),
  status: async (facts = {}) => (await import("../inspect/status.js")).statusReport(core, facts),
  doctor: async (facts = {}) => (await import("../inspect/doctor.js")).doctorReport(core, facts),
  explain: async (facts = {}) => (await import("../inspect/explain.js")).explainSession(core, facts),
  export: async (request = {}) => (await import("../inspect/export.js")).exportRequest(core, request),
});

/** Finds where the prefix broke in a JSON Lines log of any program's request bodies, given as a path or a stream. */
export const explainLog = async (
  source: string | AsyncIterable<Uint8Array>,
  options?: LogOptions,
): Promise<LogExplanation> => (await import("../inspect/log/explain.js")).explainLog(source, options);
