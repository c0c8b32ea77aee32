import { expect, test } from "vitest";
import { withFakes } from "../harness/fakes.js";

const config = { agents: { defaults: { model: "google/gemini-3-pro" } }, harnesses: { claude: { model: "opus" } } };

test.each([
  ["claude", "anthropic/opus"],
  ["codex", "openai/gpt-6-sol"],
  ["gemini", "google/gemini-3-pro"],
])("on %s, /status and /model name %s, and run no turn", async (harness, model) => {
  const { agent, log } = await withFakes({ config });
  for (const message of ["/status", "/model"]) expect((await agent.run({ harness, message })).text).toContain(model);
  expect(log().filter((entry) => "input" in entry)).toEqual([]);
});

test("/model takes a harness's own name for a model, and refuses one that it cannot run", async () => {
  const { agent } = await withFakes({ config });
  const say = async (message) => (await agent.run({ harness: "claude", message })).text;
  await say("/model haiku");
  await expect(say("/model openai/gpt-5.5")).rejects.toThrow(/cannot run openai\/gpt-5.5/);
  expect(await say("/model")).toBe("The model is anthropic/haiku.");
});
