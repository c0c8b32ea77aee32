import { readFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { openAgent } from "../../src/index.js";
import { folder, put } from "../support/files.js";
import { MODELS, startModel } from "../support/model.js";
import { wireBlocks } from "../support/wire.js";

export const UNASKED = { tools: { exec: { security: "full" } } };

export const until = (check) => vi.waitFor(check, { timeout: 30_000, interval: 20 });

export const lastWords = (request) =>
  wireBlocks({ messages: request.body.messages.slice(-1) })
    .map(({ text }) => text)
    .join("\n");

export const toolsOf = (request) => (request.body.tools ?? []).map(({ name }) => name);

/** An agent on a scripted model, with its config in `proem.json`. Both are closed when the test ends. */
export async function startAgent({ files = {}, defaults = {}, config = {}, workspace = folder(), ...options } = {}) {
  const model = await startModel();
  for (const [name, content] of Object.entries(files)) put(join(workspace, name), content);
  const configFile = join(process.env.HOME, ".proem", "proem.json");
  const configure = (rest, more = defaults) => put(configFile, model.config(MODELS.anthropic, more, rest));
  configure(config);
  const heard = [];
  const open = async () => {
    const agent = await openAgent({ workspace, onBackground: (outcome) => void heard.push(outcome), ...options });
    onTestFinished(() => agent.close());
    return agent;
  };
  onTestFinished(() => model.close());
  const agent = await open();

  /** Has the model make these calls in one turn, and gives the results as the model then got them. */
  async function calls(list, facts = {}, on = agent) {
    const message = `Turn ${model.requests.length}-${crypto.randomUUID()}.`;
    const { respond } = model;
    let results = null;
    // Background turns may reach the model in between, so this turn is known by its message.
    model.respond = (request) => {
      if (results || !request.raw.includes(message)) return respond(request);
      if (lastWords(request).includes(message)) return { calls: list.map(([name, input]) => ({ name, input })) };
      results = request.body.messages.at(-1).content.map(({ content }) => content);
      return { text: "Done." };
    };
    await on.run({ ...facts, message });
    model.respond = respond;
    return results;
  }
  const call = async (name, input, facts, on) => (await calls([[name, input]], facts, on))[0];
  const text = (name) => readFileSync(join(workspace, name), "utf8");
  return { agent, model, workspace, configFile, configure, heard, open, calls, call, text };
}

/** Whether a process still runs. One that has ended but has not been reaped does not. */
export function isRunning(pid) {
  try {
    process.kill(pid, 0);
    return process.platform !== "linux" || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}
