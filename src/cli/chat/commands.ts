import type { Agent, TurnFacts } from "../../index.js";
import { sessionCommands } from "../../index.js";

export interface Chat {
  agent: Agent;
  facts: TurnFacts;
  exit(): void;
}

interface ChatCommand {
  usage: string;
  help: string;
  /** Gives the text to show, if any. */
  run(chat: Chat, argument: string): Promise<string> | string;
}

async function help(): Promise<string> {
  const rows = Object.entries({ ...(await sessionCommands()), ...CHAT_COMMANDS }).map(
    ([name, command]) => `${`/${name} ${command.usage}`.padEnd(30)}${command.help}`,
  );
  return [
    ...rows,
    `${"/skill:NAME [text]".padEnd(30)}Use a skill now.`,
    "",
    "Alt-Enter, or a backslash and then Enter, starts a new line.",
    "Ctrl-C stops a turn. Ctrl-D leaves. Up and Down bring back earlier lines.",
  ].join("\n");
}

const CHAT_COMMANDS: Record<string, ChatCommand> = {
  context: {
    usage: "[list|detail]",
    help: "Show where the tokens of the next request go.",
    async run({ agent, facts }, argument) {
      const view = argument.toLowerCase() || "list";
      if (view !== "list" && view !== "detail") throw new Error("Use /context list or /context detail.");
      const { formatContext } = await import("../reports/context.js");
      return formatContext(await agent.context(facts), view);
    },
  },
  // While a question waits, the console takes this line as its answer.
  approve: {
    usage: "[yes|no|session]",
    help: "Answer the approval that is waiting.",
    run: () => "Nothing is waiting for approval.",
  },
  help: { usage: "", help: "Show this list.", run: help },
  exit: {
    usage: "",
    help: "Leave the chat, and end its background work.",
    run({ exit }) {
      exit();
      return "";
    },
  },
};

/** Runs a line that the chat answers by itself. It gives undefined for one that goes to the session. */
export async function runChatCommand(chat: Chat, line: string): Promise<string | undefined> {
  const [, given, argument = ""] = /^\/([\w-]+)(?:\s+([\s\S]*))?$/.exec(line.trim()) ?? [];
  const name = given?.toLowerCase().replace(/^quit$/, "exit");
  if (!name || Object.hasOwn(await sessionCommands(), name)) return undefined;
  if (Object.hasOwn(CHAT_COMMANDS, name)) return CHAT_COMMANDS[name]?.run(chat, argument);
  // A sentence may begin with a path, and a skill may be called by its name. A lone mistyped command should cost nothing.
  if (argument || (await chat.agent.skills(chat.facts)).skills.some((skill) => skill.name.toLowerCase() === name))
    return undefined;
  throw new Error(`There is no command /${given}. Type /help for the list.`);
}
