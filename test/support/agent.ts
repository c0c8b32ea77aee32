import { appendFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { fileStore, openAgent } from "../../src/index.js";
import { folder, put } from "./files.js";
import { MODELS, startModel } from "./model.js";
import { addedBy } from "./wire.js";

export const numbered = (count, word) =>
  Array.from({ length: count }, (_, n) => `- ${word} number ${n} is worth keeping in mind.\n`).join("");

export const FILES = {
  "AGENTS.md": `# Rules\n${numbered(20, "Rule")}`,
  "USER.md": "# User\nAmira runs a bakery.\n",
  "MEMORY.md": `# Memory\n${numbered(30, "Fact")}`,
  "HEARTBEAT.md": "Check the oven.\n",
};

/** Sets the date and leaves timers real. */
export function setClock(time) {
  vi.useFakeTimers({ toFake: ["Date"], now: new Date(time) });
  onTestFinished(() => vi.useRealTimers());
}

/** An agent with a workspace, a store and a loopback model of its own. `tune` may change the config in place. */
export async function startAgent({ ref = MODELS.anthropic, files = {}, defaults, tune, ...options } = {}) {
  const model = await startModel();
  onTestFinished(() => model.close());
  const [workspace, state] = [folder({ ...FILES, ...files }), folder()];
  const config = model.config(ref, defaults);
  tune?.(config);
  const t = {
    model,
    workspace,
    config,
    state,
    /** Opens the agent afresh, with `config` as it now is, as a new process would. */
    async restart() {
      await t.agent?.close();
      t.agent = await openAgent({ workspace, config: structuredClone(config), store: fileStore(state), ...options });
    },
    say: (message, facts) => t.agent.run({ message, ...facts }),
    write: (name, text) => put(join(workspace, name), text),
    /** Adds a line to a file, which deletes nothing. */
    add: (name, line) => appendFileSync(join(workspace, name), `${line}\n`),
    last: () => model.requests.at(-1),
    /** What the last request added to the one before, or undefined if it does not extend it. */
    added: () => addedBy(model.requests.at(-2), t.last()),
    /** The same as text, without the model's own words. */
    news: () =>
      t
        .added()
        ?.flatMap(({ role, text }) => (role === "assistant" || role === "model" ? [] : text))
        .join("\n"),
    log: () =>
      join(
        state,
        readdirSync(state).find((name) => name.endsWith(".jsonl")),
      ),
  };
  await t.restart();
  return t;
}
