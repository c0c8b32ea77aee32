import { ProemCommand, type PromptOptions, withAgent } from "../options.js";

async function chat(options: PromptOptions): Promise<void> {
  const chatRun = new (await import("../chat/run.js")).ChatRun();
  await withAgent(options, (agent, facts) => chatRun.run(agent, facts), chatRun.host);
}

export const command = new ProemCommand("chat")
  .harnessOptions()
  .summary("talk to the agent in a terminal")
  .description("Talk to the agent in a stored session, main by default. Jobs and heartbeats fire while this runs.")
  .addHelpText("after", "\nType /help in the chat for its commands. Piped input is taken line by line.")
  .examples(
    "proem chat --model anthropic/claude-sonnet-5-6",
    "proem chat --session trip --thinking low",
    "printf 'Hello\\n/status\\n' | proem chat",
  )
  .action(chat);
