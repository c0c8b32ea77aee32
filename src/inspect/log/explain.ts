import { createReadStream } from "node:fs";
import { unreadable } from "../../disk/read.js";
import { type Notice, ProemError, plural } from "../../text/notice.js";
import { loadTokenCounter } from "../../tokens/count.js";
import { isEstimate, tokensIn } from "../parts.js";
import { Cache, type Counted } from "./cache.js";
import { differences, lostTokens, topicOf } from "./changes.js";
import { ConversationFinder, headOf, messageBlocks } from "./conversations.js";
import { linesOf, MAX_LINE_CHARS } from "./lines.js";
import type { Difference } from "./locate.js";
import { type LogRequest, readRequest } from "./request.js";

const MAX_CAUSES = 200;
const MAX_NOTICES = 20;

export interface LogOptions {
  /** The most breaks to list. The totals count them all. Default: 1000. */
  limit?: number;
  /** Called with the number of bytes read so far. */
  onProgress?(bytes: number): void;
}

export interface LogBreak {
  line: number;
  /** The line that it was compared with, and their conversation, numbered from 1 as they appear. */
  previousLine: number;
  conversation: number;
  processedTokens: number;
  /** The part of those that had been sent before. */
  lostTokens: number;
  /** The first broke the prefix, and each of the others would have broken it too. */
  changes: Difference[];
}

export interface LogExplanation {
  requests: number;
  conversations: number;
  sentTokens: number;
  cachedTokens: number;
  processedTokens: number;
  lostTokens: number;
  /** Counts are o200k tokens. This is true unless every model is known to use that tokenizer. */
  estimate: boolean;
  breakCount: number;
  breaks: LogBreak[];
  /** The breaks by their first change, the costliest first. */
  causes: { cause: string; breaks: number; lostTokens: number }[];
  /** Lines that hold no request. The first few have a notice. */
  skippedLines: number;
  notices: Notice[];
}

function unmarked(blocks: readonly Counted[]): Difference {
  const cause = blocks.some(({ marked }) => marked)
    ? "nothing changed, but no cache_control mark reaches what was sent before"
    : "the request has no cache_control mark";
  return { cause, before: "", after: "" };
}

const emptyReport = (): LogExplanation => ({
  requests: 0,
  conversations: 0,
  sentTokens: 0,
  cachedTokens: 0,
  processedTokens: 0,
  lostTokens: 0,
  estimate: false,
  breakCount: 0,
  breaks: [],
  causes: [],
  skippedLines: 0,
  notices: [],
});

function addBreak(report: LogExplanation, found: LogBreak, limit = 1000): void {
  const { breaks, causes } = report;
  report.breakCount++;
  report.lostTokens += found.lostTokens;
  // A copy, since an excerpt would keep alive the whole text that it was cut from.
  if (breaks.length < limit) breaks.push(structuredClone(found));
  const topic = topicOf(found.changes[0]?.cause ?? "");
  const cause = causes.length < MAX_CAUSES || causes.some((one) => one.cause === topic) ? topic : "other causes";
  const total = causes.find((one) => one.cause === cause) ?? structuredClone({ cause, breaks: 0, lostTokens: 0 });
  if (!total.breaks) causes.push(total);
  total.breaks++;
  total.lostTokens += found.lostTokens;
}

/** Gets each request, with its tokens, and what broke its prefix if anything did. */
type Observer = (
  request: LogRequest,
  row: { line: number; sent: number; cached: number; changes?: Difference[] },
) => void;

/** Gives a function that adds each request of a log to the report. */
function analyser(
  report: LogExplanation,
  cache: Cache,
  limit?: number,
  observe?: Observer,
): (request: LogRequest, line: number) => void {
  const conversations = new ConversationFinder(cache);
  return (request, line) => {
    const blocks = cache.take(request);
    const messages = messageBlocks(blocks);
    const continued = conversations.continuedBy(messages);
    const earlier = continued ?? conversations.sharingHead(blocks);
    const sent = tokensIn(blocks);
    const cached = request.needsMarks ? cache.readMarked(blocks) : cache.readPrefix(earlier?.blocks ?? [], blocks);
    const processedTokens = sent - cached;
    // A new conversation could have shared the tools and the system text, and no more.
    const before = continued?.blocks ?? headOf(earlier?.blocks ?? []);
    const lost = lostTokens(cache, before, blocks, cached);
    const changes = earlier ? differences(cache, before, blocks) : [];
    // Another last message, as after a retry or an edit, is a branch: the first may go on, and nothing was paid twice.
    const branches = changes.length > 0 && !lost && messages.length <= (continued?.messages.length ?? 0);
    const conversation = continued?.conversation ?? ++report.conversations;
    conversations.add({ conversation, line, blocks, messages }, branches ? undefined : continued);

    report.requests++;
    report.sentTokens += sent;
    report.cachedTokens += cached;
    report.processedTokens += processedTokens;
    report.estimate ||= isEstimate(request.blocks[0]?.text);
    const broke = earlier && !branches && (lost || changes.length);
    if (broke && !changes.length) changes.push(unmarked(blocks));
    observe?.(request, { line, sent, cached, changes: broke ? changes : undefined });
    if (!broke) return;
    const found = {
      line,
      previousLine: earlier.line,
      conversation,
      processedTokens,
      lostTokens: lost,
      changes,
    };
    addBreak(report, found, limit);
  };
}

/** A line's request, or why it has none. */
function parse(text: string | undefined): LogRequest | string {
  if (text === undefined) return `is longer than the limit of ${MAX_LINE_CHARS} characters`;
  try {
    return readRequest(text) ?? "is not an Anthropic, OpenAI or Gemini request";
  } catch (error) {
    if (error instanceof ProemError) throw error;
    return "is not valid JSON";
  }
}

async function* chunksOf(source: string | AsyncIterable<Uint8Array>, options: LogOptions): AsyncGenerator<Uint8Array> {
  let bytes = 0;
  try {
    for await (const chunk of typeof source === "string" ? createReadStream(source) : source) {
      yield typeof chunk === "string" ? Buffer.from(chunk) : chunk;
      bytes += chunk.length;
      options.onProgress?.(bytes);
    }
  } catch (error) {
    if (typeof source !== "string") throw error;
    throw new ProemError(
      "unreadable",
      `${unreadable(source, error).message} Name a JSON Lines file of request bodies.`,
    );
  }
}

/** Finds each point in a log of request bodies where the cached prefix broke. Its memory does not grow with the log. */
export async function explainLog(
  source: string | AsyncIterable<Uint8Array>,
  options: LogOptions = {},
  observe?: Observer,
): Promise<LogExplanation> {
  const report = emptyReport();
  const analyse = analyser(report, new Cache(await loadTokenCounter()), options.limit, observe);
  const warn = (message: string): unknown => report.notices.push({ level: "warning", code: "log-line", message });
  let line = 0;
  for await (const text of linesOf(chunksOf(source, options))) {
    line++;
    // trim() also takes the byte-order mark that joining two files leaves in mid-log.
    const trimmed = text?.trim();
    if (trimmed === "") continue;
    const request = parse(trimmed);
    if (typeof request !== "string") analyse(request, line);
    else if (++report.skippedLines <= MAX_NOTICES) warn(`Line ${line} ${request}, and was skipped.`);
  }
  if (!report.requests) {
    const cause = report.notices[0]?.message.replace(", and was skipped", "") ?? "It is empty.";
    const name = typeof source === "string" ? source : "The log";
    throw new ProemError("no-requests", `${name} holds no request. ${cause} Put one whole request body on each line.`);
  }
  if (report.skippedLines > MAX_NOTICES)
    warn(`Skipped as well: ${plural(report.skippedLines - MAX_NOTICES, "more line")}.`);
  report.causes.sort((a, b) => b.lostTokens - a.lostTokens);
  return report;
}
