import { Command, CommanderError } from "commander";
import { packageInfo } from "../disk/paths.js";
import { codeOf, messageOf } from "../text/notice.js";
import { printable } from "../text/quote.js";
import { COMMANDS } from "./commands/index.js";

/** The codes of errors in how the command was called, which exit with 2. */
const USAGE_ERRORS = new Set(["bad-facts", "no-message", "unknown-tool", "usage"]);

const flushed = (stream: NodeJS.WriteStream): Promise<unknown> => new Promise((resolve) => stream.write("", resolve));

export async function main(): Promise<void> {
  // A reader such as `head` may leave early.
  process.stdout.on("error", () => process.exit());
  const program = new Command("proem")
    .description("Build an agent's system prompt from a workspace, deliver it to any model, and keep it cached.")
    .version(packageInfo().version)
    .exitOverride();
  const wanted = process.argv[2] ?? "";
  for (const [name, load] of Object.entries(COMMANDS))
    if (name === wanted || !Object.hasOwn(COMMANDS, wanted)) program.addCommand((await load()).command);

  try {
    await program.parseAsync();
  } catch (error) {
    if (error instanceof CommanderError) process.exitCode = error.exitCode ? 2 : 0;
    else {
      process.stderr.write(
        `proem: ${printable(process.env.PROEM_DEBUG && error instanceof Error ? `${error.stack}` : messageOf(error))}\n`,
      );
      process.exitCode ||= USAGE_ERRORS.has(codeOf(error) ?? "") ? 2 : 1;
    }
  }
  // A plugin that hung may have left a timer or socket that would keep the process alive.
  await Promise.all([flushed(process.stdout), flushed(process.stderr)]);
  process.exit();
}
