import { createHash } from "node:crypto";
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { createJiti } from "jiti";

// The evaluation sends prompts of its own, which the public API does not do, through the code that sends every turn.
const jiti = createJiti(import.meta.url, { fsCache: false });
export const load = (path) => jiti.import(`../src/${path}.ts`);

/** Enough for a short answer, or for a tool call. A model that must think first gets room for that. */
const MAX_TOKENS = { plain: 16, tools: 56, thinking: 2048 };

const shown = ({ type, text, toolName: name, input }) =>
  type === "tool-call" ? JSON.stringify({ name, arguments: input }) : type === "text" ? text : "";

/** llama-server's grammar leaves the model only these answers, so it gives the one that it finds likelier. */
function limitedTo(choices) {
  const grammar = `root ::= ${choices.map((choice) => JSON.stringify(choice)).join(" | ")}`;
  return (url, init) => fetch(url, { ...init, body: JSON.stringify({ ...JSON.parse(init.body), grammar }) });
}

/** Gives a function from a layout to the model's answer. With `answers`, a file, no request is paid for twice. */
export async function openModel({ model: name, config, answers }) {
  const setup = await (await load("config/setup")).loadSetup({ config });
  const { settings, limits, systemNotes } = (await load("models/resolve")).resolveModel(setup, name);
  const via = (await load("models/connection")).connectionFor(setup, settings);
  const [{ send }, { factsOf }] = await Promise.all(["models/send", "wire/model"].map(load));
  const thinks = Boolean(factsOf(settings).thinksAlways || factsOf(settings).efforts?.length);
  const lines = answers && existsSync(answers) ? readFileSync(answers, "utf8").split("\n").filter(Boolean) : [];
  const known = new Map(lines.map((line) => JSON.parse(line)));

  async function ask(layout, choices) {
    const key = createHash("sha256")
      .update(JSON.stringify([name, layout.system.text, layout.slots, ...(choices || [])]))
      .digest("hex");
    if (!known.has(key)) {
      const route = { via: choices ? { ...via, fetch: limitedTo(choices) } : via, limits };
      const maxTokens = MAX_TOKENS[thinks ? "thinking" : layout.tools.length ? "tools" : "plain"];
      const model = { ...settings, maxTokens, temperature: thinks ? undefined : 0 };
      const { content } = await send({ model, layout, thinking: "off" }, route, () => undefined);
      known.set(key, content.map(shown).join(""));
      if (answers) appendFileSync(answers, `${JSON.stringify([key, known.get(key)])}\n`);
    }
    return known.get(key);
  }
  return { ask, noteRole: systemNotes ? "system" : "user" };
}
