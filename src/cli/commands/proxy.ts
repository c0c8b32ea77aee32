import { appendFileSync, openSync } from "node:fs";
import { startProxy } from "../../index.js";
import { messageOf, ProemError } from "../../text/notice.js";
import { saveMemoryOnceBusy } from "../heap.js";
import { ProemCommand, portNumber } from "../options.js";
import { aside, printNotice } from "../output.js";
import { ProxyLog } from "../reports/proxy.js";

/** How long replies that are under way may go on after a signal. */
const FLUSH_MS = 10_000;

interface ProxyFlags {
  upstream: string;
  port: number;
  record?: string;
  observe?: boolean;
  warming: boolean;
}

function recorder(path: string): (body: string) => void {
  try {
    const file = openSync(path, "a", 0o600);
    // A line break in JSON is only white space.
    return (body) => appendFileSync(file, `${body.replace(/[\r\n]/g, " ")}\n`);
  } catch (error) {
    throw new ProemError("cannot-write", `Cannot record to ${path}: ${messageOf(error)}. Give --record another file.`);
  }
}

async function proxy({ upstream, port, record, observe, warming }: ProxyFlags): Promise<void> {
  saveMemoryOnceBusy();
  // The program behind the proxy must go on, even when nothing reads these lines any more.
  process.stderr.on("error", () => undefined);
  const log = new ProxyLog(observe);
  const server = await startProxy({
    upstream,
    port,
    observe,
    warm: warming,
    onSend: record === undefined ? undefined : recorder(record),
    onReport: (report) => aside(log.line(report)),
    onNotice: printNotice,
  });
  const stopped = new Promise((resolve) => {
    for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, resolve);
  });
  aside(`Listening on ${server.url}. In your program's base URL, put that in place of ${upstream}.`);
  await stopped;
  await server.close(FLUSH_MS);
  aside(log.summary());
}

export const command = new ProemCommand("proxy")
  .summary("keep another program's prompt cached")
  .description(
    "Stand between a program and its provider, on 127.0.0.1. When the program changes its system text, the provider gets the earlier text and a note, so the cache holds. It needs no workspace or config.",
  )
  .requiredOption("--upstream <url>", "the provider's address; each request goes to its own path under it")
  .option("--port <number>", "the port; 0 picks a free one", portNumber, 8788)
  .option("--record <file>", "add the body of each request to this log, for proem explain")
  .option("--observe", "change nothing, and report what would be saved")
  .option("--no-warming", "never renew a cache during a pause")
  .examples(
    "proem proxy --upstream https://api.anthropic.com",
    "proem proxy --upstream https://api.openai.com --observe --record requests.jsonl",
  )
  .action(proxy);
