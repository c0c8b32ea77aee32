import { Command, CommanderError } from "commander";
import { packageInfo } from "../disk/paths.js";
import { codeOf, messageOf } from "../text/notice.js";
import { printable } from "../text/quote.js";
import { COMMANDS } from "./commands/index.js";

/** Faults in how the command was called, as against in what it found. */
const USAGE_FAULTS = new Set(["bad-facts", "no-message", "unknown-tool", "usage"]);

const flushed = (stream: NodeJS.WriteStream): Promise<unknown> => new Promise((resolve) => stream.write("", resolve));

export async function main(): Promise<void> {
  // A reader such as `head` may leave early.
  process.stdout.on("error", () => process.exit());
  const program = new Command("proem")
    .description("Build an agent's system prompt from a workspace, deliver it to any model, and keep it cached.")
    .version(packageInfo().version)
    .showSuggestionAfterError()
    .exitOverride();
  const wanted = process.argv[2] ?? "";
  const loaders = Object.hasOwn(COMMANDS, wanted) ? [COMMANDS[wanted]] : Object.values(COMMANDS);
  for (const module of await Promise.all(loaders.map((load) => load?.()))) module?.register(program);

  try {
    await program.parseAsync();
  } catch (error) {
    if (error instanceof CommanderError) process.exitCode = error.exitCode ? 2 : 0;
    else {
      process.stderr.write(
        `proem: ${printable(process.env.PROEM_DEBUG && error instanceof Error ? `${error.stack}` : messageOf(error))}\n`,
      );
      process.exitCode ||= USAGE_FAULTS.has(codeOf(error) ?? "") ? 2 : 1;
    }
  }
  // A plugin that hung may have left a timer or socket that would keep the process alive.
  await Promise.all([flushed(process.stdout), flushed(process.stderr)]);
  process.exit();
}
