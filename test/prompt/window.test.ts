import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import { expect, test } from "vitest";
import { skillFile } from "../support/files.js";
import { agentWith, chapters, fileText, noticeOf, renderWith, sectionIds } from "../support/render.js";

const SENTENCES = {
  English: "Check every rope and pulley before the boat leaves the harbour.",
  Japanese: "船が港を出る前に、すべての綱と滑車を点検してください。",
  Persian: "پیش از آن‌که قایق از بندر بیرون برود، همهٔ طناب‌ها را بررسی کنید.",
};

function crowded(sentence) {
  const skills = Array.from({ length: 40 }, (_, n) => [
    `skills/s${n}/SKILL.md`,
    skillFile(`s${n}`, sentence.repeat(3)),
  ]);
  const long = chapters(20, 19_000, sentence);
  return {
    "AGENTS.md": long,
    "SOUL.md": long,
    "MEMORY.md": long,
    "USER.md": "Call me Skip.",
    ...Object.fromEntries(skills),
  };
}

test.each(Object.entries(SENTENCES))("%s files and 40 skills fit 8,192 tokens with room to reply", async (_, line) => {
  const agent = await agentWith(crowded(line));
  const facts = { window: 8192, model: "llamacpp/small" };
  const rendered = await agent.render(facts);
  const { tools } = JSON.parse((await agent.renderRequest({ ...facts, message: "Hi" })).body);
  const tokens = countTokens(rendered.text) + countTokens(JSON.stringify(tools.map((tool) => tool.function)));
  expect(tokens).toBeLessThanOrEqual((8192 * 2) / 3);
  expect(tokens).toBeGreaterThan(8192 / 2);

  expect(fileText(rendered, "USER.md")).toBe("Call me Skip.");
  const cuts = rendered.notices.filter(({ code }) => code === "file-cut");
  expect(cuts.map(({ message }) => /by the context window/.test(message))).toEqual([true, true, true]);
  const listed = rendered.blocks.filter(({ kind }) => kind === "skill").length;
  expect(listed).toBeGreaterThan(0);
  expect(noticeOf(rendered, "skills-unlisted").names).toHaveLength(40 - listed);
  expect(rendered.tools).toContain("skill_search");

  expect((await agent.render({ ...facts, channel: "webchat", trigger: "heartbeat" })).stable).toBe(rendered.stable);
});

test("a tighter window gives up spare sections, lists each, and keeps Safety", async () => {
  const agent = await agentWith(crowded(SENTENCES.English));
  const [roomy, tight] = [await agent.render(), await agent.render({ window: 3500 })];
  // That one goes with the gateway tool.
  const dropped = sectionIds(roomy).filter((id) => !sectionIds(tight).includes(id) && id !== "self_update");
  expect(dropped).toContain("documentation");
  expect(dropped).not.toContain("safety");
  const reported = tight.notices.filter(({ code }) => code === "section-dropped");
  expect(reported.map(({ message }) => message.split(" ")[2])).toEqual(dropped);
});

test("the config's window counts, and a roomy one changes nothing", async () => {
  const files = crowded(SENTENCES.English);
  const models = { providers: { local: { models: [{ id: "m", contextWindow: 8192 }] } } };
  for (const options of [
    { defaults: { contextTokens: 8192 } },
    { defaults: { model: "local/m" }, config: { models } },
  ]) {
    expect(noticeOf(await renderWith(files, options), "file-cut").message).toContain("context window");
  }
  const agent = await agentWith(files);
  expect(await agent.render({ window: 64_000 })).toEqual(await agent.render());
});

test("what cannot fit is refused with the counts", async () => {
  await expect(renderWith({}, {}, { window: 1024 })).rejects.toThrow(
    /cannot fit a window of 1024 tokens: .* takes \d+/,
  );
  const extraContext = SENTENCES.Japanese.repeat(400);
  await expect(renderWith({}, {}, { window: 8192, extraContext })).rejects.toThrow(/extra context/);
});

test("optional tools go before any of the user's rules, unless they were asked for", async () => {
  const agent = await agentWith({ "AGENTS.md": chapters(10, 17_500, SENTENCES.English) });
  const { tools, notices } = await agent.render({ window: 8192 });
  expect(notices.filter(({ level }) => level !== "info")).toMatchObject([{ code: "tools-dropped" }]);
  expect(tools).toEqual(expect.arrayContaining(["read", "write", "edit", "exec", "memory_search"]));
  expect(tools).not.toContain("gateway");
  const all = (await agent.render()).tools;
  expect((await agent.render({ window: 8192, tools: all })).tools).toEqual(all);
});
