import * as z from "zod/mini";
import type { Agent, TurnFacts } from "../index.js";
import { CHOICES } from "../index.js";
import { FACT_FIELDS, factsOf, name, oneOf, parseFields, userObject } from "./fields.js";

const schema = z.strictObject({
  ...FACT_FIELDS,
  model: z.optional(name),
  user: z.optional(userObject),
  mode: oneOf(CHOICES.mode),
  trigger: oneOf(["user", "heartbeat", "cron"]),
  instructions: z.optional(z.string()),
  tools: z.optional(z.array(name)),
  window: z.optional(z.int().check(z.minimum(1, "expected a number of tokens"))),
});

/** Answers `POST /v1/render`: the prompt for a turn with the given facts, and where its tokens go. */
export async function render(
  agentFor: (model?: string) => Agent,
  body: Record<string, unknown>,
  headers: Headers,
  defaults: TurnFacts,
): Promise<object> {
  const fields = parseFields(schema, body, headers);
  const { model, mode, trigger, instructions, tools, window, user } = fields;
  const agent = agentFor(model);
  const facts = await agent.withDefaults(
    defaults,
    factsOf(fields, { mode, trigger, instructions, tools, window, user }),
  );
  const report = await agent.context(facts);
  return { ...(await agent.render(facts)), report };
}
