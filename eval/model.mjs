import { createHash } from "node:crypto";
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { createJiti } from "jiti";

// The evaluation sends prompts of its own, which the public API does not do, through the code that sends every turn.
const jiti = createJiti(import.meta.url, { fsCache: false });
const load = (path) => jiti.import(`../src/${path}.ts`);

/** Enough for a short answer. A model that must think first gets room for that. */
const MAX_TOKENS = { plain: 16, thinking: 2048 };

/** Gives a function from a layout to the model's answer. With `answers`, a file, no request is paid for twice. */
export async function openModel({ model: name, config, answers }) {
  const setup = await (await load("config/setup")).loadSetup({ config });
  const { settings, limits, systemNotes } = (await load("models/resolve")).resolveModel(setup, name);
  const route = { via: (await load("models/connection")).connectionFor(setup, settings), limits };
  const [{ send }, { factsOf }, { textOf }] = await Promise.all(
    ["models/send", "wire/model", "wire/messages"].map(load),
  );
  const thinks = Boolean(factsOf(settings).thinksAlways || factsOf(settings).efforts?.length);
  const model = {
    ...settings,
    maxTokens: thinks ? MAX_TOKENS.thinking : MAX_TOKENS.plain,
    temperature: thinks ? undefined : 0,
  };
  const lines = answers && existsSync(answers) ? readFileSync(answers, "utf8").split("\n").filter(Boolean) : [];
  const known = new Map(lines.map((line) => JSON.parse(line)));

  async function ask(layout) {
    const key = createHash("sha256")
      .update(JSON.stringify([name, layout.system.text, layout.slots]))
      .digest("hex");
    if (!known.has(key)) {
      known.set(key, textOf(await send({ model, layout, thinking: "off" }, route, () => undefined)));
      if (answers) appendFileSync(answers, `${JSON.stringify([key, known.get(key)])}\n`);
    }
    return known.get(key);
  }
  return { ask, noteRole: systemNotes ? "system" : "user" };
}
