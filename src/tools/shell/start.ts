import { resolve } from "node:path";
import { expandPath } from "../../disk/paths.js";
import { realPathOf } from "../../disk/read.js";
import { statOf } from "../../disk/stamps.js";
import { clip } from "../../text/clip.js";
import { lines } from "../../text/join.js";
import { oneLine } from "../../text/quote.js";
import { FailedRun, screened } from "../call.js";
import type { CallContext } from "../tool.js";
import { sandboxPrefix } from "./bubblewrap.js";
import { Command } from "./command.js";
import { commandEnvironment } from "./environment.js";
import { execSettings, permitCommand } from "./permission.js";
import { withPlaceholders } from "./placeholders.js";
import { assertRoom, enlist, type Listed, newOutput } from "./table.js";

/** Any of this many words of a command may name the folder that it works in. */
const MAX_WORDS = 200;

interface ExecInput {
  command: string;
  workdir?: string;
  env?: Record<string, unknown>;
  yieldMs?: number;
  background?: boolean;
  timeout?: number;
  elevated?: boolean;
  /** These two work without being in the schema. In a sandbox, the host `gateway` means `elevated`. */
  ask?: unknown;
  host?: unknown;
}

const WAKE_OUTPUT_CHARS = 2000;

async function start(input: ExecInput, context: CallContext): Promise<Command> {
  const { setup, background, session } = context;
  const { timeoutSec, timeoutSeconds = 1800 } = execSettings(setup);
  const elevated = Boolean((input.elevated || input.host === "gateway") && context.sandbox);
  if (elevated && !context.sandbox?.elevated)
    throw new Error("Elevated commands are not available: tools.elevated.enabled is off.");
  const sandbox = elevated ? undefined : context.sandbox;
  const workdir = expandPath(input.workdir || ".", setup.home, sandbox?.workdir ?? setup.workspace);
  if (!sandbox && !statOf(workdir)?.isDirectory()) throw new Error(`The workdir ${workdir} is not a folder.`);
  assertRoom(context);
  const extra = Object.fromEntries(Object.entries(input.env ?? {}).map(([name, value]) => [name, String(value)]));
  await permitCommand(context, {
    command: input.command,
    workdir,
    env: extra,
    elevated,
    asked: input.ask === "always",
  });
  for (const named of [".", ...(input.command.match(/[^\s"'`;&|<>()=]+/g) ?? []).slice(0, MAX_WORDS)])
    context.worksOn?.(resolve(realPathOf(workdir), named));

  // Set inside the sandbox, so that a variable such as LD_PRELOAD cannot act on bubblewrap itself.
  const inside = Object.entries(extra).flatMap(([name, value]) => ["--setenv", name, value]);
  const lifetime = background.lifetime(session.key);
  const launch = async (): Promise<Command> => {
    const prefix = sandbox && [...(await sandboxPrefix(context, sandbox, workdir)), ...inside];
    for (const signal of [context.signal, lifetime]) signal.throwIfAborted();
    return new Command(input.command, {
      prefix,
      cwd: sandbox ? undefined : workdir,
      env: { ...commandEnvironment(context, Boolean(sandbox)), ...(!sandbox && extra) },
      timeoutSeconds: Math.max(input.timeout ?? 0, 0) || (timeoutSec ?? timeoutSeconds),
      // A program such as ripgrep reads its input whenever that is open, and would wait on it for ever.
      takesInput: input.background === true || input.yieldMs !== undefined,
    });
  };
  const command = await (sandbox?.workspaceAccess === "rw" ? withPlaceholders(setup.workspace, launch) : launch());
  const stop = (): void => background.track(command.stop("was stopped, because its agent ended"));
  lifetime.addEventListener("abort", stop, { once: true });
  command.gone.then(() => lifetime.removeEventListener("abort", stop));
  return command;
}

/** Reports a command's end, unless the model found out while the wake-up waited its turn. */
function completionEvent(listed: Listed, context: CallContext): string | undefined {
  if (listed.reported) return undefined;
  const { id, command } = listed;
  const event = `The background command ${id} (${clip(oneLine(command.line), 80)}) ${command.outcome}.`;
  return lines(event, screened(newOutput(listed, WAKE_OUTPUT_CHARS), context));
}

export async function runCommand(input: ExecInput, context: CallContext): Promise<string> {
  const { background, signal, limit } = context;
  const { backgroundMs = 10_000, notifyOnExit = true } = execSettings(context.setup);
  const command = await start(input, context);
  const listed = enlist(context, command);
  if (!input.background) await command.wait(input.yieldMs ?? backgroundMs, signal, command.returned);
  if (signal.aborted) await command.stop("was stopped by the user");
  if (command.succeeded) return newOutput(listed, limit);
  if (command.outcome) throw new FailedRun(lines(newOutput(listed, limit), `The command ${command.outcome}.`));

  const wake = (): unknown => notifyOnExit && background.wake(listed.session, () => completionEvent(listed, context));
  background.track(command.ended.then(wake));
  const promise = notifyOnExit ? " You will be woken when it ends." : "";
  return lines(newOutput(listed, limit), `It is running in the background with sessionId ${listed.id}.${promise}`);
}
