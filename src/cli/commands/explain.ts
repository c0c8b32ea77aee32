import { statOf } from "../../disk/stamps.js";
import { explainLog } from "../../index.js";
import { ProemError } from "../../text/notice.js";
import { collectGarbageEarly } from "../heap.js";
import { ProemCommand, type PromptOptions, showReport, wholeNumber } from "../options.js";
import { printResult, progress } from "../output.js";
import { formatExplanation, formatLog } from "../reports/explain.js";

const megabytes = (bytes: number): number => Math.round(bytes / 1e6);

async function showLog(log: string, { json, session }: PromptOptions, limit?: number): Promise<void> {
  if (session) throw new ProemError("usage", "Give a log or --session, not both.");
  const size = log === "-" ? 0 : statOf(log)?.size;
  collectGarbageEarly();
  const bar = progress();
  const onProgress = (bytes: number): void =>
    bar.show(`Read ${megabytes(bytes)}${size ? ` of ${megabytes(size)}` : ""} MB`);
  const report = await explainLog(log === "-" ? process.stdin : log, { limit, onProgress }).finally(bar.end);
  printResult(report, formatLog, json);
}

export const command = new ProemCommand("explain")
  .harnessOptions()
  .summary("explain why a cache broke, in a session or any program's log")
  .description(
    "For a session, main by default: what each turn appended or why it rebased, and what the next would cost. For a log: each point where the prefix broke, and the tokens lost.",
  )
  .argument("[log]", "a JSON Lines file of Anthropic or OpenAI request bodies, or - for standard input")
  .option("-m, --message <text>", "for a session: the next message, to count it too")
  .option("--limit <count>", "for a log: the most breaks to list (default: 1000)", wholeNumber)
  .option("--json", "print the report as JSON")
  .examples("proem explain --session main", "proem explain requests.jsonl", "zcat requests.jsonl.gz | proem explain -")
  .action((log: string | undefined, { limit, ...options }: PromptOptions & { limit?: number }) =>
    log ? showLog(log, options, limit) : showReport(options, (agent, facts) => agent.explain(facts), formatExplanation),
  );
