import type { ListedSession, TranscriptMessage } from "../../index.js";
import { ProemError, plural } from "../../text/notice.js";
import { word } from "../../text/quote.js";
import { stated } from "../../text/values.js";
import { ProemCommand, type PromptOptions, wholeNumber, withAgent } from "../options.js";
import { print, printJson } from "../output.js";
import { table, timeText } from "../reports/layout.js";

function formatList(sessions: ListedSession[]): string {
  const rows = sessions.map(({ key, updatedAt, turns, party, error }) => [
    timeText(updatedAt),
    String(turns ?? ""),
    party?.reader ?? "",
    error ? `${word(key)}: ${error}` : word(key),
  ]);
  return rows.length ? table("lrl", [["Last used (UTC)", "Turns", "Whose", "Key"], ...rows]) : "There are no sessions.";
}

function formatMessage({ role, at, content, call, files = [] }: TranscriptMessage): string {
  const attached = role === "user" ? files.map(({ filename, mediaType }) => `[${filename ?? mediaType}]`) : [];
  const title = `${timeText(at)} ${call ? `tool ${call.name} ${JSON.stringify(call.input)}` : role}`;
  return [title, ...[content, ...attached].filter(Boolean).map((text) => text.replace(/^/gm, "  "))].join("\n");
}

const formatDeleted = (keys: string[], verb = "Deleted"): string =>
  [`${verb} ${plural(keys.length, "session")}.`, ...keys.map((key) => `  ${word(key)}`)].join("\n");

const subcommand = (name: string, description: string): ProemCommand =>
  new ProemCommand(name).description(description).agentOptions().option("--json", "print the result as JSON");

const ONLY_USERS = ["--user <id>", "only this user's"] as const;

const list = subcommand("list", "list sessions, the most recently used first")
  .option(...ONLY_USERS)
  .option("--limit <number>", "at most this many", wholeNumber)
  .action(({ limit, ...options }: PromptOptions & { limit?: number }) =>
    withAgent(options, async (agent) => {
      const sessions = await agent.sessions.list(stated({ user: options.user, limit }));
      options.json ? printJson(sessions) : print(formatList(sessions));
    }),
  );

const show = subcommand("show", "print a session's conversation")
  .argument("[key]", "the session (default: the usual one)")
  .option(...ONLY_USERS)
  .action((key: string | undefined, options: PromptOptions) =>
    withAgent(options, async (agent, facts) => {
      const messages = await agent.sessions.messages(key ?? (await agent.sessions.keyFor(facts)), facts);
      options.json ? printJson(messages) : print(messages.map(formatMessage).join("\n\n"));
    }),
  );

const remove = subcommand("delete", "delete a session")
  .argument("<key>", "the session")
  .action((key: string, options: PromptOptions) =>
    withAgent(options, async (agent) => {
      if (!(await agent.sessions.delete(key)))
        throw new ProemError("unknown-session", `There is no session "${key}". See "proem sessions list".`);
      options.json ? printJson([key]) : print(formatDeleted([key]));
    }),
  );

const prune = subcommand("prune", "delete Proem's own leftovers, and old conversations if you ask")
  .option("--older-than <span>", "also conversations idle for this long, such as 90d (default: storage.retention)")
  .option(...ONLY_USERS)
  .option("--dry-run", "only name them")
  .action(({ olderThan, dryRun, ...options }: PromptOptions & { olderThan?: string; dryRun?: boolean }) =>
    withAgent(options, async (agent) => {
      const keys = await agent.sessions.prune(stated({ olderThan, dryRun, user: options.user }));
      options.json ? printJson(keys) : print(formatDeleted(keys, dryRun ? "Would delete" : "Deleted"));
    }),
  );

const forget = subcommand("forget", "delete all that is stored of a user")
  .argument("<id>", "the user's id")
  .action((id: string, options: PromptOptions) =>
    withAgent(options, async (agent) => {
      const { sessions, files } = await agent.forget(id);
      // Each workspace has its own users, so this may well be the wrong one.
      if (!sessions.length && !files.length)
        throw new ProemError(
          "unknown-session",
          `${word(id)} has no sessions or files in ${agent.workspace}. Check the id and --workspace.`,
        );
      options.json
        ? printJson({ sessions, files })
        : print(`Deleted ${plural(files.length, "file")}. ${formatDeleted(sessions)}`);
    }),
  );

export const command = new ProemCommand("sessions")
  .summary("list, show, delete and prune stored sessions")
  .description("List, show, delete and prune stored sessions, or forget a user.")
  .examples("proem sessions list --user ann", "proem sessions show main", "proem sessions prune --older-than 90d");
for (const one of [list, show, remove, prune, forget]) command.addCommand(one);
