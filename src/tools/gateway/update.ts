import { join } from "node:path";
import { PACKAGE_ROOT } from "../../disk/paths.js";
import { statOf } from "../../disk/stamps.js";
import { Command } from "../shell/command.js";
import { commandEnvironment } from "../shell/environment.js";
import { requireApproval } from "../shell/permission.js";
import { enlist, newOutput } from "../shell/table.js";
import type { CallContext } from "../tool.js";

const TIMEOUT_SECONDS = 1200;
const FAST_FORWARD = "git pull --ff-only && npm ci --include=dev";

export async function runUpdate(context: CallContext): Promise<string> {
  const { setup, reader, signal } = context;
  if (reader !== "owner") throw new Error("Only the owner can ask for an update.");
  const own = setup.config.update?.command;
  const [line, cwd] = own ? [own, setup.configDir] : [FAST_FORWARD, PACKAGE_ROOT];
  if (!cwd || (!own && !statOf(join(cwd, ".git")))) {
    throw new Error("Proem is not running from a Git checkout. The user can set update.command in the config.");
  }
  await requireApproval(context, {
    tool: "gateway",
    command: line,
    detail: `In ${cwd}. This updates the agent's own program.`,
  });
  const command = new Command(line, { cwd, env: commandEnvironment(context, false), timeoutSeconds: TIMEOUT_SECONDS });
  await command.wait(Number.POSITIVE_INFINITY, signal);
  if (signal.aborted) await command.stop("was stopped by the user");
  const output = newOutput(enlist(context, command), context.limit);
  if (!command.succeeded) throw new Error(`The update ${command.outcome}.\n${output}`);
  return `${output}\nThe update is done. Tell the user to start the program again now.`;
}
