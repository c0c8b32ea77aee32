import { expandPath } from "../../disk/paths.js";
import { statOf } from "../../disk/stamps.js";
import { lines } from "../../prompt/section.js";
import { clip } from "../../text/clip.js";
import type { ExecInput } from "../exec.js";
import type { ToolContext } from "../tool.js";
import { sandboxPrefix } from "./bubblewrap.js";
import { Command } from "./command.js";
import { commandEnvironment } from "./environment.js";
import { execSettings, permitCommand } from "./permission.js";
import { assertRoom, enlist, newOutput } from "./table.js";

const WAKE_OUTPUT_CHARS = 2000;

export async function runCommand(input: ExecInput, context: ToolContext): Promise<string> {
  const { setup, background, signal } = context;
  const settings = execSettings(setup);
  const elevated = Boolean(input.elevated && context.sandbox);
  if (elevated && !context.sandbox?.elevated)
    throw new Error("Elevated commands are not available: tools.elevated.enabled is off.");
  const sandbox = elevated ? undefined : context.sandbox;
  const workdir = expandPath(input.workdir || ".", setup.home, sandbox?.workdir ?? setup.workspace);
  if (!sandbox && !statOf(workdir)?.isDirectory()) throw new Error(`The workdir ${workdir} is not a folder.`);
  assertRoom(context);
  const extra = Object.fromEntries(Object.entries(input.env ?? {}).map(([name, value]) => [name, String(value)]));
  await permitCommand(context, { command: input.command, workdir, env: extra, elevated });

  // Set inside the sandbox, so that a variable such as LD_PRELOAD cannot act on bubblewrap itself.
  const inside = Object.entries(extra).flatMap(([name, value]) => ["--setenv", name, value]);
  const command = new Command(input.command, {
    prefix: sandbox && [...(await sandboxPrefix(context, sandbox, workdir)), ...inside],
    cwd: sandbox ? undefined : workdir,
    env: { ...commandEnvironment(context, Boolean(sandbox)), ...(!sandbox && extra) },
    timeoutSeconds:
      Math.max(input.timeout ?? input.timeoutSeconds ?? 0, 0) ||
      (settings.timeoutSec ?? settings.timeoutSeconds ?? 1800),
  });
  const listed = enlist(context, command);
  await command.wait(input.background ? 0 : (input.yieldMs ?? settings.backgroundMs ?? 10_000), signal);
  if (signal.aborted) await command.stop("was stopped by the user");
  if (command.outcome)
    return lines(newOutput(listed, context.limit), !command.succeeded && `The command ${command.outcome}.`);

  const stop = (): unknown => command.stop("was stopped, because the agent closed");
  background.signal.addEventListener("abort", stop, { once: true });
  const wakes = settings.notifyOnExit !== false;
  background.track(
    command.ended.then(async () => {
      background.signal.removeEventListener("abort", stop);
      if (listed.attended || !wakes) return;
      const event = `The background command ${listed.id} (${clip(command.line, 80)}) ${command.outcome}.`;
      await background.wake(listed.session, lines(event, newOutput(listed, WAKE_OUTPUT_CHARS)));
    }),
  );
  const status = `It is running in the background with sessionId ${listed.id}.${wakes ? " You will be woken when it ends." : ""}`;
  return lines(newOutput(listed, context.limit), status);
}
