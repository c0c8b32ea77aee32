import { fstatSync, readFileSync } from "node:fs";
import { basename } from "node:path";
import { decodeText } from "../../disk/read.js";
import { statOf } from "../../disk/stamps.js";
import type { Agent, BackgroundOutcome, FilePart, TurnFacts } from "../../index.js";
import { ProemError } from "../../text/notice.js";
import { ProemCommand, type PromptOptions, withAgent } from "../options.js";
import { aside, print, printJson, printNotice } from "../output.js";
import { turnPrinter } from "../turn-printer.js";

const EXIT_CODES = { SIGINT: 130, SIGTERM: 143 };

async function pipedInput(): Promise<string> {
  if (process.stdin.isTTY) return "";
  const { buffer } = await import("node:stream/consumers");
  return decodeText(await buffer(process.stdin)).trim();
}

/** Whether a shell has sent something in. To read it beside -m would hang a caller that leaves its pipe open. */
function hasPipedInput(): boolean {
  const input = fstatSync(0);
  return input.isFIFO() || (input.isFile() && input.size > 0);
}

/** The report needs the terminal's formatting, so the session cannot answer this command by itself. */
async function contextReport(agent: Agent, facts: TurnFacts, line: string): Promise<string | undefined> {
  const { runChatCommand } = await import("../chat/commands.js");
  const session = await agent.sessions.keyFor(facts);
  return runChatCommand({ agent, facts: { ...facts, session }, exit() {} }, line);
}

function attachment(path: string): FilePart {
  if (!statOf(path)?.isFile()) throw new ProemError("bad-attachment", `There is no file at ${path}. Check --attach.`);
  // The library tells the type from the bytes.
  return { type: "file", mediaType: "", data: readFileSync(path), filename: basename(path) };
}

async function run({
  json,
  message: given,
  attach = [],
  ...options
}: PromptOptions & { attach?: string[] }): Promise<void> {
  const files = attach.map(attachment);
  const message = given ?? (options.trigger === "heartbeat" ? undefined : await pipedInput());
  if (given !== undefined && hasPipedInput()) aside("With -m, standard input is not sent. To send it, leave out -m.");
  const stop = new AbortController();
  const interrupted = new Promise((resolve) => stop.signal.addEventListener("abort", resolve));
  for (const [signal, code] of Object.entries(EXIT_CODES)) {
    process.on(signal, () => {
      if (stop.signal.aborted) process.exit(code);
      process.exitCode = code;
      stop.abort(new Error("Stopped. The session is intact."));
    });
  }
  const later: BackgroundOutcome["result"][] = [];
  const onBackground = ({ result, error, warnings }: BackgroundOutcome): void => {
    for (const notice of warnings ?? result?.notices ?? []) if (notice.level !== "info") printNotice(notice);
    if (warnings) return;
    if (error) {
      aside(`A background turn failed: ${error}`);
      process.exitCode = 1;
    } else if (json) later.push(result);
    else turnPrinter({ stream: false }).finish(result);
  };
  const approve =
    process.stdin.isTTY && process.stderr.isTTY ? (await import("../approval.js")).askInTerminal : undefined;

  await withAgent(
    options,
    async (agent, facts) => {
      if (message && /^\/context( +(list|detail))?$/i.test(message.trim())) {
        const text = (await contextReport(agent, facts, message)) ?? "";
        return json ? printJson({ text }) : print(text);
      }
      // Whether a heartbeat's reply is shown at all is known only at its end.
      const printer = turnPrinter({ stream: !json && facts.trigger !== "heartbeat" });
      const result = await agent
        .run({
          ...facts,
          message: files.length ? [{ type: "text", text: message ?? "" }, ...files] : message,
          signal: stop.signal,
          onEvent: printer.onEvent,
        })
        .catch((error) => {
          printer.finish();
          throw error;
        });
      if (!json) printer.finish(result);
      if (await agent.busy()) {
        aside("Waiting for background commands and sub-agents. Ctrl-C ends them.");
        await Promise.race([agent.idle(), interrupted]);
      }
      if (json) printJson({ ...result, later });
    },
    { onBackground, approve },
  );
}

export const command = new ProemCommand("run")
  .harnessOptions()
  .summary("run one turn in a stored session")
  .description(
    "Run one turn in a stored session, and stream the reply. Without --session, it goes on in this workspace's default session; send /new to start afresh.",
  )
  .option("-m, --message <text>", "the message (default: standard input)")
  .option("--attach <files...>", "images or PDFs to send with it")
  .option("--json", "print one result, with usage, notices and any later replies, in place of the stream")
  .examples(
    'proem run --model anthropic/claude-sonnet-5-6 -m "What is on today?"',
    "git diff | proem run --session review",
    'proem run -m "What do we owe?" --attach invoice.pdf',
    "proem run --trigger heartbeat",
    "proem run -m /compact",
  )
  .action(run);
