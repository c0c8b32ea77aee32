import { Command, InvalidArgumentError, Option } from "commander";
import { findRepository } from "../disk/paths.js";
import { entriesIn, realPathOf } from "../disk/read.js";
import type { Agent, AgentOptions, ReportFacts, SetupOptions } from "../index.js";
import { CHOICES, openAgent } from "../index.js";
import { stringsIn } from "../text/values.js";
import { aside, printResult } from "./output.js";
import { quickFetch } from "./quick-fetch.js";

/** What the shared options parse to. Apart from these six, they are a turn's facts by the same names. */
export interface PromptOptions extends Omit<ReportFacts, "user"> {
  user?: string;
  workspace?: string;
  config?: string;
  agent?: string;
  groupId?: string;
  json?: boolean;
}

/** Splits parsed options into those that choose the agent, and the rest without `json`. */
export function splitOptions(options: PromptOptions): [SetupOptions, ReportFacts] {
  const { workspace, config, agent, groupId, user, json: _, ...rest } = options;
  const facts = user === undefined ? rest : { ...rest, user: { id: user } };
  return [
    { workspace, config, agentId: agent },
    groupId === undefined ? facts : { chat: "group", ...facts, group: { id: groupId } },
  ];
}

export function wholeNumber(text: string): number {
  const value = Number(text.replace(/[,_]/g, ""));
  if (!text.trim() || !Number.isInteger(value) || value < 0) throw new InvalidArgumentError("Use a whole number.");
  return value;
}

export function portNumber(text: string): number {
  const port = wholeNumber(text);
  if (port > 65_535) throw new InvalidArgumentError("Use a port up to 65535.");
  return port;
}

const toolList = (text: string): string[] => (text === "none" ? [] : stringsIn(text));

/** A command that throws where commander would exit, with methods for the options and help that several share. */
export class ProemCommand extends Command {
  constructor(name: string) {
    super(name);
    this.exitOverride();
  }

  #choice(flags: string, help: string, choices: readonly string[]): this {
    return this.addOption(new Option(flags, help).choices(choices));
  }

  /** The options that choose the agent. */
  agentOptions(): this {
    return this.option("--workspace <dir>", "the workspace (default: the config's, else this folder)")
      .option("--config <file>", "one config file (default: proem.json over OpenClaw's config)")
      .option("--agent <id>", "the agent (default: the config's default)");
  }

  /** The options of every command that builds a prompt. None has a default here, so a session can supply its own. */
  promptOptions(): this {
    return this.agentOptions()
      .option("--model <provider/id>", "the model, or its alias")
      .#choice("--mode <mode>", "minimal is a sub-agent's prompt", CHOICES.mode)
      .option("--channel <name>", "the channel, such as telegram")
      .#choice("--chat <kind>", "the kind of chat; direct by default", CHOICES.chat)
      .#choice("--sender <who>", "who speaks; by default the session's audience, else the owner", CHOICES.sender)
      .option("--sender-id <id>", "the sender's id, which a guest's session is kept under")
      .option("--user <id>", "the user who speaks, with their own stored files")
      .option("--group-id <id>", "the group's id, which its session is kept under")
      .#choice("--delivery <how>", "how replies reach the chat", CHOICES.delivery)
      .#choice("--trigger <cause>", "what causes the turn", ["user", "heartbeat", "cron"])
      .option("--extra-context <text>", "further context for this turn")
      .option("--tools <a,b|none>", "exactly these tools", toolList)
      .option("--window <tokens>", "the context window to fit into", wholeNumber)
      .#choice("--host <host>", "the program that the prompt describes", CHOICES.host)
      .#choice("--thinking <level>", "how hard the model thinks", CHOICES.thinking)
      .option("--session <key>", "the session");
  }

  /** The same, for a command whose turn another program can run. */
  harnessOptions(): this {
    return this.promptOptions().#choice("--harness <name>", "what runs the turn", CHOICES.harness);
  }

  examples(...lines: string[]): this {
    return this.addHelpText("after", `\nExamples:\n  ${lines.join("\n  ")}`);
  }
}

/** In a project, people expect that project's rules, and a config may quietly name another folder. */
export function sayWhichWorkspace(workspace: string, options: PromptOptions): void {
  const here = process.cwd();
  if (options.workspace || realPathOf(workspace) === realPathOf(here)) return;
  if (findRepository(here) || entriesIn(here).some((name) => /^(agents|claude|soul)\.md$/i.test(name)))
    aside(`The workspace is ${workspace}, not the current folder. To use this one, pass --workspace .`);
}

/** Opens the agent that the options name, and closes it when `work` is done. `facts` is the rest of the options. */
export async function withAgent(
  options: PromptOptions,
  work: (agent: Agent, facts: ReportFacts) => Promise<void>,
  host: AgentOptions = {},
): Promise<void> {
  const [where, facts] = splitOptions(options);
  const agent = await openAgent({ ...host, fetch: quickFetch, ...where });
  sayWhichWorkspace(agent.workspace, options);
  try {
    await work(agent, facts);
  } finally {
    await agent.close();
  }
}

/** Runs a report and prints it. A session that was typed and does not exist is a mistake, not a new session. */
export const showReport = <Report>(
  options: PromptOptions,
  make: (agent: Agent, facts: ReportFacts) => Promise<Report>,
  format: (report: Report) => string,
): Promise<void> =>
  withAgent(options, async (agent, facts) => {
    if (facts.session) await agent.sessions.get(facts.session, facts);
    printResult(await make(agent, facts), format, options.json);
  });
