import { cachedShare, dollars, figure, share } from "../../text/figures.js";
import { sentences } from "../../text/join.js";
import { runByNote, tokenizerNote } from "../../text/labels.js";
import { plural } from "../../text/notice.js";
import { loadTokenCounter } from "../../tokens/count.js";
import type { Runtime } from "../../turn/turn.js";
import { type ContextReport, contextWithText, withoutText } from "../context.js";
import { missingFiles } from "../measure.js";
import type { ReportFacts } from "../next-turn.js";
import { type TimelineRow, timelineOf } from "../timeline.js";
import { page } from "./page.js";
import type { MapRow, MapView } from "./view.js";

export interface ContextMap extends ContextReport {
  /** A whole page that loads nothing. It holds all the text that this audience's model gets. */
  html: string;
}

function statsOf({ session, totalTokens, window }: ContextReport): MapView["stats"] {
  const stats: MapView["stats"] = [["Tokens in the next request", figure(totalTokens)]];
  if (window) stats.push([`Of the ${figure(window)} window`, share(totalTokens, window)]);
  if (!session?.usage.input) return stats;
  const { usage, cost } = session;
  stats.push(["Cache hits so far", cachedShare(usage)], ["Cost so far", cost ? dollars(cost.dollars) : "unknown"]);
  return cost && !usage.cacheUnreported ? [...stats, ["Saved against no cache", dollars(cost.saved)]] : stats;
}

const rowOf = ({ turn, trigger, kind, cause, miss, at, noteTokens, inputs, usage, cost }: TimelineRow): MapRow => ({
  label: `${turn} ${trigger}`,
  kind,
  cause:
    cause +
    (noteTokens ? ` (${figure(noteTokens)} tokens)` : "") +
    (miss ? `, at ${at.slice(0, 16).replace("T", " ")} UTC` : ""),
  missed: Boolean(miss),
  inputs: inputs.filter(({ input }) => input),
  cacheUnreported: usage.cacheUnreported,
  dollars: usage.input ? cost?.dollars : undefined,
});

export async function contextMap(runtime: Runtime, facts: ReportFacts): Promise<ContextMap> {
  const report = await contextWithText(runtime, facts);
  const { workspace, model, audience, session, runBy } = report;
  const entries = session ? await (await runtime.sessions()).entries(session.key) : [];
  const about = [
    workspace,
    model,
    `${audience} audience`,
    session && `session ${session.key}, ${plural(session.turns, "turn")}`,
  ];
  const html = page({
    ...report,
    title: report.agent,
    about: about.filter(Boolean).join(" · "),
    stats: statsOf(report),
    rows: timelineOf(entries, await loadTokenCounter()).map(rowOf),
    counted: "as the provider reported them",
    notices: [...report.notices, ...missingFiles(workspace, report.files)],
    footer: sentences(tokenizerNote(report.estimate), runBy && runByNote(runBy)),
  });
  return { ...withoutText(report), html };
}
