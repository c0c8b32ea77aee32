import { expect, test } from "vitest";
import { HARNESSES, withFakes } from "../harness/fakes.js";

test.each(HARNESSES)("a session on %s is explained, and exports what was handed over", async (harness) => {
  const { agent, run, append, log } = await withFakes();
  await run(harness);
  append("SOUL.md", "Close at six.");
  const { sent } = await run(harness, { message: "And now?" });

  const [first, second] = [await agent.export({ turn: 1 }), await agent.export()];
  expect(first.body).toContain("MARK_SOUL");
  expect(second).toMatchObject({ turn: 2, model: harness, api: "harness", exact: true });
  expect(second.body).toContain("Close at six.");
  expect(JSON.stringify(sent)).toContain(JSON.stringify(second.layers.at(-1).text).slice(1, -1));
  expect(await agent.explain()).toMatchObject({
    runBy: `the ${harness} harness`,
    turns: [{ kind: "rebase" }, { kind: "append", cause: "SOUL.md changed", requests: 1 }],
  });
  expect((await agent.context({ session: "main" })).groups.updates).toBeGreaterThan(0);

  const started = log().length;
  expect((await agent.doctor({ harness })).ok).toBe(true);
  expect(log()).toHaveLength(started);
});
