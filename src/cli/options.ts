import { type Command, InvalidArgumentError, Option } from "commander";
import type { Agent, AgentOptions, SetupOptions, TurnFacts } from "../index.js";
import { CHOICES, openAgent } from "../index.js";
import { quickFetch } from "./quick-fetch.js";

/** What the shared options parse to. Apart from these four, they are a turn's facts by the same names. */
export interface PromptOptions extends TurnFacts {
  workspace?: string;
  config?: string;
  agent?: string;
  groupId?: string;
}

/** Splits parsed options into the agent's and the rest. */
export function splitOptions<Options extends PromptOptions>({
  workspace,
  config,
  agent,
  groupId,
  ...facts
}: Options): [SetupOptions, Omit<Options, "workspace" | "config" | "agent" | "groupId">] {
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

const toolList = (text: string): string[] =>
  text === "none"
    ? []
    : text
        .split(",")
        .map((name) => name.trim())
        .filter(Boolean);

const choice = (flags: string, help: string, choices: readonly string[]): Option =>
  new Option(flags, help).choices(choices);

/** The options of every command that builds a prompt. None has a default here, so a session can supply its own. */
export const withPromptOptions = (command: Command): Command =>
  command
    .option("--workspace <dir>", "the workspace (default: the config's, else this folder)")
    .option("--config <file>", "one config file (default: proem.json over OpenClaw's config)")
    .option("--agent <id>", "the agent (default: the config's default)")
    .option("--model <provider/id>", "the model, or its alias")
    .addOption(choice("--mode <mode>", "minimal is a sub-agent's prompt", CHOICES.mode))
    .option("--channel <name>", "the channel, such as telegram")
    .addOption(choice("--chat <kind>", "the kind of chat; direct by default", CHOICES.chat))
    .addOption(
      choice("--sender <who>", "who speaks; by default the session's audience, else the owner", CHOICES.sender),
    )
    .option("--sender-id <id>", "the sender's id, which a guest's session is kept under")
    .option("--group-id <id>", "the group's id, which its session is kept under")
    .addOption(choice("--delivery <how>", "how replies reach the chat", CHOICES.delivery))
    .addOption(choice("--trigger <cause>", "what causes the turn", ["user", "heartbeat", "cron"]))
    .option("--extra-context <text>", "further context for this turn")
    .option("--tools <a,b|none>", "exactly these tools", toolList)
    .option("--window <tokens>", "the context window to fit into", wholeNumber)
    .addOption(choice("--host <host>", "the program that the prompt describes", CHOICES.host))
    .addOption(choice("--thinking <level>", "how hard the model thinks", CHOICES.thinking))
    .option("--session <key>", "the session");

export const withHarnessOption = (command: Command): Command =>
  command.addOption(choice("--harness <name>", "what runs the turn", CHOICES.harness));

/** Opens the agent that the options name, and closes it when `work` is done. `facts` is the rest of the options. */
export async function withAgent<Options extends PromptOptions, T>(
  options: Options,
  work: (agent: Agent, facts: Omit<Options, "workspace" | "config" | "agent" | "groupId">) => Promise<T>,
  host: AgentOptions = {},
): Promise<T> {
  const [where, facts] = splitOptions(options);
  const agent = await openAgent({ ...host, fetch: quickFetch, ...where });
  try {
    return await work(agent, facts);
  } finally {
    await agent.close();
  }
}
