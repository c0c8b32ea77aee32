import { createReadStream } from "node:fs";
import { unreadable } from "../../disk/read.js";
import { type Notice, ProemError, plural } from "../../text/notice.js";
import { loadTokenCounter } from "../../tokens/count.js";
import { isEstimate, tokensIn } from "../parts.js";
import { Cache, type Counted } from "./cache.js";
import { differences, lostTokens, topicOf } from "./changes.js";
import { Conversations, headOf, messageBlocks } from "./conversations.js";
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
  /** The breaks by their first change, the dearest first. */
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

class Analysis {
  readonly report: LogExplanation = {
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
  };
  readonly causes = new Map<string, LogExplanation["causes"][number]>();
  readonly #cache: Cache;
  readonly #conversations: Conversations;
  readonly #limit: number;

  constructor(cache: Cache, limit: number) {
    this.#cache = cache;
    this.#conversations = new Conversations(cache);
    this.#limit = limit;
  }

  add(request: LogRequest, line: number): void {
    const { report } = this;
    const cache = this.#cache;
    const blocks = cache.take(request);
    const messages = messageBlocks(blocks);
    const continued = this.#conversations.continuedBy(messages);
    const earlier = continued ?? this.#conversations.sharingHead(blocks);
    const sent = tokensIn(blocks);
    const cached = request.needsMarks ? cache.readMarked(blocks) : cache.readPrefix(earlier?.blocks ?? [], blocks);
    // A new conversation could have shared the tools and the system text, and no more.
    const before = continued?.blocks ?? headOf(earlier?.blocks ?? []);
    const lost = lostTokens(cache, before, blocks, cached);
    const changes = earlier ? differences(cache, before, blocks) : [];
    // Another last message, as after a retry or an edit, is a branch: the first may go on, and nothing was paid twice.
    const branches = changes.length > 0 && !lost && messages.length <= (continued?.messages.length ?? 0);
    const conversation = continued?.conversation ?? ++report.conversations;
    this.#conversations.add({ conversation, line, blocks, messages }, branches ? undefined : continued);

    report.requests++;
    report.sentTokens += sent;
    report.cachedTokens += cached;
    report.processedTokens += sent - cached;
    report.estimate ||= isEstimate(request.blocks[0]?.text);
    if (!earlier || branches || !(lost || changes.length)) return;
    if (!changes.length) changes.push(unmarked(blocks));
    this.#record({
      line,
      previousLine: earlier.line,
      conversation,
      processedTokens: sent - cached,
      lostTokens: lost,
      changes,
    });
  }

  #record(found: LogBreak): void {
    const { report } = this;
    report.breakCount++;
    report.lostTokens += found.lostTokens;
    // A copy, since an excerpt would keep alive the whole text that it was cut from.
    if (report.breaks.length < this.#limit) report.breaks.push(structuredClone(found));
    const topic = topicOf(found.changes[0]?.cause ?? "");
    const cause = this.causes.has(topic) || this.causes.size < MAX_CAUSES ? topic : "other causes";
    const total = this.causes.get(cause) ?? structuredClone({ cause, breaks: 0, lostTokens: 0 });
    total.breaks++;
    total.lostTokens += found.lostTokens;
    this.causes.set(total.cause, total);
  }
}

/** A line's request, or why it has none. */
function parse(text: string | undefined): LogRequest | string {
  if (text === undefined) return `is longer than the limit of ${MAX_LINE_CHARS} characters`;
  try {
    return readRequest(text) ?? "is not an Anthropic, OpenAI or Gemini request";
  } catch {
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
): Promise<LogExplanation> {
  const analysis = new Analysis(new Cache(await loadTokenCounter()), options.limit ?? 1000);
  const { report } = analysis;
  const warn = (message: string): unknown => report.notices.push({ level: "warning", code: "log-line", message });
  let line = 0;
  for await (const text of linesOf(chunksOf(source, options))) {
    line++;
    // trim() also takes the byte-order mark that joining two files leaves in mid-log.
    const trimmed = text?.trim();
    if (trimmed === "") continue;
    const request = parse(trimmed);
    if (typeof request !== "string") analysis.add(request, line);
    else if (++report.skippedLines <= MAX_NOTICES) warn(`Line ${line} ${request}, and was skipped.`);
  }
  if (!report.requests) {
    const cause = report.notices[0]?.message.replace(", and was skipped", "") ?? "It is empty.";
    const name = typeof source === "string" ? source : "The log";
    throw new ProemError("no-requests", `${name} holds no request. ${cause} Put one whole request body on each line.`);
  }
  if (report.skippedLines > MAX_NOTICES)
    warn(`Skipped as well: ${plural(report.skippedLines - MAX_NOTICES, "more line")}.`);
  report.causes = [...analysis.causes.values()].sort((a, b) => b.lostTokens - a.lostTokens);
  return report;
}
