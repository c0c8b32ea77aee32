import { figure, share } from "../../text/figures.js";
import { tokenizerNote } from "../../text/labels.js";
import { plural } from "../../text/notice.js";
import { loadTokenCounter, type TokenCounter } from "../../tokens/count.js";
import { makerOf } from "../../wire/catalogue.js";
import { fileTips } from "../advice/files.js";
import { bySaving, priced } from "../advice/guidance.js";
import { unusedToolTips } from "../advice/unused.js";
import { explainLog, type LogExplanation, type LogOptions } from "../log/explain.js";
import { systemPieces } from "../log/locate.js";
import type { LogBlock } from "../log/request.js";
import type { RequestPart } from "../parts.js";
import { page } from "./page.js";
import type { MapRow } from "./view.js";

const MAX_ROWS = 500;

export interface LogMap extends LogExplanation {
  /** A whole page that loads nothing. It holds the text of the log's last request. */
  html: string;
}

function partsOf(blocks: readonly LogBlock[], count: TokenCounter): RequestPart[] {
  const named = blocks.flatMap(
    ({ kind, name, message, text }): Pick<RequestPart, "group" | "name" | "placement" | "text">[] => {
      if (kind === "tool") return [{ group: "tools", name, placement: "stable", text }];
      if (kind === "system") return systemPieces(text).map((piece) => ({ ...piece, placement: "stable" }));
      const group = text.includes("<context_update>") ? "updates" : "history";
      return kind === "message"
        ? [{ group, name: `${name}, message ${message}`, placement: "conversation", text }]
        : [];
    },
  );
  return named.map((part, index) => ({
    ...part,
    id: String(index),
    chars: part.text.length,
    tokens: count(part.text),
  }));
}

/** The map of a log of requests: its last request, and what each one found in the cache. */
export async function logMap(source: string | AsyncIterable<Uint8Array>, options: LogOptions = {}): Promise<LogMap> {
  const count = await loadTokenCounter();
  const rows: MapRow[] = [];
  const called = new Set<string>();
  let [last, uncached]: [readonly LogBlock[], number] = [[], 0];
  const report = await explainLog(source, options, ({ blocks }, { line, sent, cached, changes }) => {
    const cause =
      changes?.map((change) => change.cause).join("; ") ??
      (cached ? "it extended an earlier request" : "nothing was cached yet");
    const kind = changes ? "break" : cached ? "keep" : "start";
    rows.push({
      label: `line ${line}`,
      kind,
      cause,
      missed: Boolean(changes),
      inputs: [{ input: sent, cacheRead: cached }],
    });
    if (rows.length > MAX_ROWS) rows.shift();
    for (const { text } of blocks.filter((block) => block.kind === "message").slice(-20))
      for (const [, name = ""] of text.matchAll(/"name":"([^"]+)"/g)) called.add(name);
    uncached += Number(cached < sent / 2);
    last = blocks;
  });

  const { requests, sentTokens, cachedTokens, lostTokens } = report;
  const [parts, id = ""] = [partsOf(last, count), last[0]?.text];
  const model = { settings: { provider: makerOf(id) ?? "", id, api: "" } } as Parameters<typeof priced>[1];
  const rhythm = { requestsPerDay: requests, uncachedPerDay: uncached, measured: true };
  const tips = [
    ...fileTips(parts, count),
    ...unusedToolTips(parts, called, plural(requests, "request"), "Switch off the ones that you do not need."),
  ];
  const html = page({
    title: "a recording",
    about: `${id} · the last of ${plural(requests, "request")} in ${plural(report.conversations, "conversation")}`,
    stats: [
      ["Tokens sent", figure(sentTokens)],
      ["Cached", share(cachedTokens, sentTokens)],
      ["Processed again", figure(lostTokens)],
    ],
    parts,
    rows,
    counted: "computed from the requests",
    advice: tips.map((tip) => priced(tip, model, rhythm)).sort(bySaving),
    rhythm,
    notices: report.notices,
    footer: `${tokenizerNote(report.estimate)} A log has no clock, so nothing expires, and the whole of it counts as one day. The chart has its last ${MAX_ROWS} requests.`,
  });
  return { ...report, html };
}
