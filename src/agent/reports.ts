import type { ContextReport } from "../inspect/context.js";
import type { DoctorFacts, DoctorReport } from "../inspect/doctor.js";
import type { SessionExplanation } from "../inspect/explain.js";
import type { ExportedRequest, ExportRequest } from "../inspect/export.js";
import type { LogExplanation, LogOptions } from "../inspect/log/explain.js";
import type { LogMap } from "../inspect/map/log.js";
import type { ContextMap } from "../inspect/map/session.js";
import type { ReportFacts } from "../inspect/next-turn.js";
import type { Snapshot } from "../inspect/snapshot.js";
import type { StatusReport } from "../inspect/status.js";
import type { Runtime } from "../turn/turn.js";
import type { AgentOptions } from "./options.js";
import { AgentRuntime } from "./runtime.js";

export type {
  ContextMap,
  ContextReport,
  DoctorReport,
  ExportedRequest,
  ExportRequest,
  LogExplanation,
  LogMap,
  LogOptions,
  ReportFacts,
  SessionExplanation,
  Snapshot,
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
  doctor(facts?: DoctorFacts): Promise<DoctorReport>;
  /** What each turn of a session appended or why it rebased, and what the next would cost. */
  explain(facts?: ReportFacts): Promise<SessionExplanation>;
  /** The exact request of a past turn. */
  export(request?: ExportRequest): Promise<ExportedRequest>;
  /** The first turn of a new session, without what differs between machines and days. */
  snapshot(facts?: ReportFacts): Promise<Snapshot>;
}

export const reportsFor = (runtime: Runtime): Reports => ({
  context: async (facts = {}) => (await import("../inspect/context.js")).contextReport(runtime, facts),
  contextMap: async (facts = {}) => (await import("../inspect/map/session.js")).contextMap(runtime, facts),
  status: async (facts = {}) => (await import("../inspect/status.js")).statusReport(runtime, facts),
  doctor: async (facts = {}) => (await import("../inspect/doctor.js")).doctorReport(runtime, facts),
  explain: async (facts = {}) => (await import("../inspect/explain.js")).explainSession(runtime, facts),
  export: async (request = {}) => (await import("../inspect/export.js")).exportRequest(runtime, request),
  snapshot: async (facts = {}) => (await import("../inspect/snapshot.js")).takeSnapshot(runtime, facts),
});

/** The same as `agent.doctor`, for an agent that may not open: a bad config is a finding here. */
export function doctor(options: AgentOptions = {}, facts: DoctorFacts = {}): Promise<DoctorReport> {
  const runtime = new AgentRuntime(options);
  return reportsFor(runtime)
    .doctor(facts)
    .finally(() => runtime.close());
}

/** Finds where the prefix broke in a JSON Lines log of any program's request bodies, given as a path or a stream. */
export const explainLog = async (
  source: string | AsyncIterable<Uint8Array>,
  options?: LogOptions,
): Promise<LogExplanation> => (await import("../inspect/log/explain.js")).explainLog(source, options);

/** The same, with the context map of that log. */
export const logMap = async (source: string | AsyncIterable<Uint8Array>, options?: LogOptions): Promise<LogMap> =>
  (await import("../inspect/map/log.js")).logMap(source, options);
