import { randomUUID } from "node:crypto";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Env } from "../../disk/paths.js";
import { type Block, type Prompt, toPrompt } from "../../ledger/blocks.js";
import type { ToolSpec } from "../../ledger/types.js";
import { paragraphs } from "../../text/join.js";
import { type Notice, ProemError } from "../../text/notice.js";
import type { FileAccess } from "../../tools/tool.js";
import type { Driver, Outcome, PreviewOptions, Turn, TurnInput } from "../../turn/turn.js";
import { harnessDriver, lostThread } from "./driver.js";
import type { Harness } from "./harness.js";
import type { ToolEndpoint } from "./mcp-tools.js";
import type { HarnessProcess, Program } from "./program.js";
import { Progress } from "./progress.js";
import { harnessPrompt, modelFor } from "./prompt.js";
import type { HarnessRequest, ThreadPlan } from "./thread.js";
import { planThread } from "./thread.js";

interface CliRequest extends HarnessRequest {
  /** The system prompt's file, and standard input. */
  system: string;
  input: string;
  /** Everything that the model has been told, once this turn is sent. */
  told: Block[];
}

/** One launch of a program. */
export interface CliRun {
  turn: Turn;
  request: CliRequest;
  threadId: string;
  /** A private folder that is removed after the turn, and the prompt's file in it. */
  folder: string;
  promptFile: string;
  tools: ToolEndpoint;
  progress: Progress;
}

/** What one line of output means for the turn, beyond what it says to `progress`. */
interface LineMeaning {
  /** The program has taken the message into its thread. */
  accepted?: boolean;
  finished?: boolean;
  error?: string;
}

export interface Launch {
  args: string[];
  env: Env;
  cwd?: string;
  read(event: never): LineMeaning | undefined;
  /** Runs once the program has ended. */
  finish?(): Promise<void>;
}

/** A program that takes one turn on standard input and prints JSON lines. */
export interface CliHarness extends Harness {
  /** It goes on sending the prompt that a thread began with, and reads the file again only after a compaction. */
  keepsPrompt: boolean;
  /** What it says of a thread that it cannot find. */
  lostThread: RegExp;
  /** These two escape whatever the program would take for a directive, in the prompt and in the input. */
  promptFile(prompt: Prompt): string;
  plainInput(text: string, plan: ThreadPlan): string;
  /** Says what of the workspace it will not load, or refuses the run. */
  check?(access: FileAccess): Notice[];
  /** A tool through which it asks for approval. */
  approval?: ToolSpec & { ask(input: never, progress: Progress): Promise<string> };
  launch(run: CliRun): Promise<Launch>;
}

/** All that a turn hands to the program. Live turns, previews and snapshots all come through here. */
async function cliRequest(
  turn: TurnInput,
  harness: CliHarness,
  { adjust, offline }: PreviewOptions,
  lost = false,
): Promise<CliRequest> {
  const prompt = await harnessPrompt(turn, harness, modelFor(turn, harness), adjust);
  const plan = planThread(turn, harness, prompt, { lost });
  if (!offline) plan.assembly.report.notices.push(...(harness.check?.(plan.assembly.access) ?? []));

  const places = new Map(plan.assembly.prompt.blocks.map(({ id }, index) => [id, index]));
  const place = ({ id }: Block): number => places.get(id) ?? places.size;
  const told = [...plan.after.told.values()].sort((a, b) => place(a) - place(b));
  const system = harness.promptFile(toPrompt(harness.keepsPrompt ? told : (plan.after.head?.blocks ?? [])));
  const text = paragraphs(plan.carried, plan.thread?.unconfirmed, plan.update, plan.context, plan.words);
  // Claude Code and Gemini CLI both take a leading slash for a command of their own.
  const input = harness.plainInput(/^\s*\//.test(text) ? `The user says:\n${text}` : text, plan);
  const layers = [
    ...(plan.thread ? [] : [{ name: "System prompt", text: system }]),
    { name: "User input", text: input },
  ];
  return { ...plan, system, input, told, layers };
}

/** Feeds the program its turn and follows its output to the end. */
async function follow(child: HarnessProcess, harness: CliHarness, launch: Launch, run: CliRun): Promise<void> {
  const seen: LineMeaning = {};
  const { input, thread, update, context } = run.request;
  child.leader.stdin?.end(input);
  for await (const event of child.messages<never>()) {
    Object.assign(seen, launch.read(event));
    if (seen.accepted) await run.progress.open(paragraphs(thread?.unconfirmed, update, context));
    // Background work of its own could keep it alive.
    if (seen.finished) void child.stop();
  }
  await child.closed;
  if (thread && !seen.accepted && harness.lostThread.test(`${seen.error} ${child.errors}`)) throw lostThread();
  if (seen.error) throw new ProemError("harness-error", `${harness.title} could not finish the turn: ${seen.error}`);
  if (!seen.finished) throw await child.crash();
}

/** A loopback address must not be sent to the user's proxy. */
function withoutProxy({ NO_PROXY, no_proxy }: Env): Env {
  const hosts = [no_proxy || NO_PROXY, "127.0.0.1"].filter(Boolean).join();
  return { NO_PROXY: hosts, no_proxy: hosts };
}

async function attempt(harness: CliHarness, turn: Turn, program: Program, lost: boolean): Promise<Outcome> {
  const request = await cliRequest(turn, harness, {}, lost);
  const { assembly, after, told, nativeTools } = request;
  const threadId = request.thread?.id ?? randomUUID();
  const progress = new Progress(turn, harness, request, threadId);
  const approval = nativeTools ? harness.approval : undefined;
  const offered = assembly.toolset.tools.filter(({ name }) =>
    assembly.toolset.specs.some((spec) => spec.name === harness.toolName(name)),
  );
  let listed = false;
  const { serveTools } = await import("./mcp-tools.js");
  const tools = await serveTools({
    list() {
      listed = true;
      return approval ? [...offered, approval] : offered;
    },
    call: async ({ id, name, input }) =>
      name === approval?.name
        ? { text: await approval.ask(input as never, progress), failed: false }
        : progress.callTool(id, harness.toolName(name), input),
  });

  let folder: string | undefined;
  let failure: unknown;
  try {
    folder = await mkdtemp(join(tmpdir(), "proem-"));
    const run: CliRun = {
      turn,
      request,
      threadId,
      folder,
      promptFile: join(folder, "system.md"),
      tools,
      progress,
    };
    await writeFile(run.promptFile, request.system);
    const launch = await harness.launch(run);
    const env = { ...withoutProxy(turn.sources.setup.env), ...launch.env };
    const child = program.start(launch.args, { cwd: launch.cwd, env, signal: turn.signal });
    await follow(child, harness, launch, run).finally(async () => {
      await child.stop(0);
      await launch.finish?.();
    });
  } catch (error) {
    failure = error;
  }
  await tools.close();
  if (folder) await rm(folder, { recursive: true, force: true });

  // A compaction's summary replaces the updates, so from then on the prompt's file holds them.
  const head = after.head && { ...after.head, blocks: told };
  const outcome = await progress.close(failure, head && { rebase: { reason: "compaction", head } });
  if (offered.length && !listed) {
    const message = `${harness.title} did not load Proem's tools, so the model had none of them.`;
    turn.notice({
      level: "warning",
      code: "tools-unloaded",
      message,
      fix: "Allow the MCP server proem in its settings.",
    });
  }
  return outcome;
}

export const cliDriver = (harness: CliHarness): Driver =>
  harnessDriver(
    harness,
    (turn, options = {}) => cliRequest(turn, harness, options),
    (...given) => attempt(harness, ...given),
  );
