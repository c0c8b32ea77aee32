import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import { describe, expect, test } from "vitest";
import { openAgent } from "../../src/index.js";
import { folder, skillFile } from "../support/files.js";
import { agentWith, blockText, faultsOf, noticeOf, renderWith, sectionIds } from "../support/render.js";

const ROOT = fileURLToPath(new URL("../..", import.meta.url)).replace(/[\\/]$/, "");

test("the example workspace gives the prompt in the snapshot", async () => {
  const agent = await openAgent({ config: join(ROOT, "examples/proem.json") });
  const { stable, dynamic, notices } = await agent.render({ channel: "telegram", model: "anthropic/claude-sonnet-5" });
  const portable = `${stable}\n\n======== cache boundary ========\n\n${dynamic}\n`
    .replaceAll(`${ROOT}/`, "/proem/")
    // A checkout in a folder with a space in its name has its paths quoted.
    .replace(/(?<!path=)"(\/proem[^"]*)"/g, "$1")
    .replace(/os=\S+ node=\S+/, "os=OS node=NODE")
    .replace(/ repo=.*(?= thinking)/, "");
  await expect(portable).toMatchFileSnapshot("../fixtures/example-prompt.txt");
  expect(notices).toEqual([]);
});

test("Proem's own text takes at most 1,400 tokens with the default tools", async () => {
  const { text, tools } = await renderWith({});
  expect(tools).toEqual(
    "read write edit exec process cron sessions_spawn sessions_list subagents session_status memory_search memory_get gateway".split(
      " ",
    ),
  );
  expect(countTokens(text)).toBeLessThanOrEqual(1400);
});

test.each([true, false])("no channel or trigger moves a stable byte (heartbeat section: %s)", async (included) => {
  const agent = await agentWith(
    {
      "AGENTS.md": "rule\n".repeat(900),
      "HEARTBEAT.md": "- check\n".repeat(500),
      "skills/a/SKILL.md": skillFile("a", "A."),
    },
    { defaults: { bootstrapTotalMaxChars: 5000, heartbeat: { includeSystemPromptSection: included } } },
  );
  const first = await agent.render();
  for (const facts of [
    { channel: "telegram" },
    { channel: "webchat", delivery: "message-tool" },
    { trigger: "heartbeat" },
    { trigger: "wake", extraContext: "A job ended.", thinking: "high", reasoning: "on" },
  ]) {
    const { stable, tools, dynamic } = await agent.render(facts);
    expect({ stable, tools }).toEqual({ stable: first.stable, tools: first.tools });
    if (facts.channel) expect(dynamic).toContain(facts.channel);
  }
});

test("the GPT-5 personality switch takes the tone away and leaves the contract", async () => {
  const render = (options) => renderWith({}, options, { model: "openai/gpt-5.5" });
  expect(sectionIds(await render())).toEqual(expect.arrayContaining(["interaction_style", "provider_prefix"]));
  for (const options of [
    { defaults: { promptOverlays: { gpt5: { personality: "off" } } } },
    { config: { plugins: { entries: { openai: { config: { personality: "off" } } } } } },
  ]) {
    const ids = sectionIds(await render(options));
    expect(ids).toContain("provider_prefix");
    expect(ids).not.toContain("interaction_style");
  }
});

test("a host of one's own inherits nothing of Proem's", async () => {
  const { text } = await renderWith({}, { config: { host: { name: "Harbour", docsUrl: "https://docs.example" } } });
  expect(text).toContain("The docs at https://docs.example are the authority on how Harbour works.");
  expect(text).toContain("`harbour status`");
  expect(text).not.toContain(join(ROOT, "src"));
});

test.each([
  [{ chat: "Group" }, /chat is "Group"/],
  [{ sender: "stranger" }, /sender is "stranger"/],
  [{ group: { name: "Choir" } }, /chat is not "group"/],
  [{ tools: "read" }, /tools must be a list/],
  [{ channel: 7 }, /channel must be text/],
  [{ window: 0 }, /window must be/],
])("the facts %j are refused, and never taken for the owner's", async (facts, message) => {
  await expect(renderWith({}, {}, facts)).rejects.toThrow(message);
});

test("a tool that is named but refused or unknown gets a notice", async () => {
  const rendered = await renderWith({}, { config: { tools: { deny: ["exec"] } } }, { tools: ["exec", "raed"] });
  expect(rendered.tools).toEqual(["raed"]);
  expect(noticeOf(rendered, "tool-refused").message).toContain("exec");
  expect(noticeOf(rendered, "tool-unknown").message).toContain("raed");
});

describe("changing sections", () => {
  const FILES = { "AGENTS.md": "Sweep up.", "skills/a/SKILL.md": skillFile("a", "A."), "tone.md": "Be curt.\r\n" };
  const render = (sections, facts) => renderWith(FILES, { defaults: { sections } }, facts);

  test("removes, replaces with text or a file, and adds", async () => {
    const rendered = await render({
      remove: ["safety"],
      replace: { identity: "You are Pip.", interaction_style: { file: "tone.md" } },
      add: [
        { id: "house", title: "House Rules", text: "No shoes." },
        { id: "garden", text: "No digging." },
        { id: "late", text: "Last word.", after: "reasoning" },
      ],
    });
    expect(rendered.text).toMatch(/^You are Pip\.\n/);
    expect(rendered.text).not.toContain("## Safety");
    expect(rendered.stable).toContain("## Interaction Style\nBe curt.\n\n");
    expect(rendered.stable).toContain("## House Rules\nNo shoes.\n\nNo digging.\n\n## Skills");
    expect(rendered.dynamic).toMatch(/Last word\.$/);
  });

  test("adds up the changes for all agents, for one, and of the library's caller", async () => {
    const config = { agents: { list: [{ id: "main" }, { id: "terse", sections: { remove: ["reasoning"] } }] } };
    const options = { config, defaults: { sections: { remove: ["safety"] } }, sections: { remove: ["runtime"] } };
    const kept = async (agentId) =>
      sectionIds(await renderWith({}, { ...options, agentId })).filter((id) => /^(safety|runtime|reasoning)$/.test(id));
    expect(await kept("main")).toEqual(["reasoning"]);
    expect(await kept("terse")).toEqual([]);
  });

  test("rewords a section without losing its skills, files or context", async () => {
    const replace = { skills: "Pick one.", project_context: "Obey.", group_context: "Be brief in groups." };
    const rendered = await render({ replace }, { extraContext: "The oven is broken." });
    expect(rendered.text).toContain("## Skills\nPick one.\n<available_skills>");
    expect(rendered.text).toMatch(/Obey\.\n\n<workspace_file.*\nSweep up\./);
    expect(blockText(rendered, "group_context")).toBe("## Group Chat Context\nThe oven is broken.");
    expect((await render({ replace }, { chat: "group" })).text).toContain("Be brief in groups.");
  });

  test("says so when a replacement has no section to stand in", async () => {
    const rendered = await render({ replace: { sandbox: "You are boxed in." } });
    expect(rendered.text).not.toContain("boxed in");
    expect(noticeOf(rendered, "section-unused").message).toContain("sandbox");
  });

  test("reports what a removal takes with it", async () => {
    const rendered = await render({ remove: ["skills", "project_context", "group_context"] }, { extraContext: "Hi." });
    expect(rendered.text).not.toMatch(/Sweep up|files follow|available_skills/);
    expect(noticeOf(rendered, "withheld").message).toMatch(/AGENTS\.md is withheld: the section project_context/);
    expect(noticeOf(rendered, "skills-withheld").names).toEqual(["a"]);
    expect(faultsOf(rendered).map(({ code }) => code)).toEqual(["context-dropped"]);
  });

  test.each([
    [{ remove: ["saftey"] }, /proem\.json.*no section "saftey".*identity, tooling.*safety/],
    [{ add: [{ id: "x", text: "", after: "nowhere" }] }, /no section "nowhere"/],
    [{ add: [{ id: "safety", text: "" }] }, /"safety" cannot be the id/],
    [{ add: [{ id: "x" }] }, /"x" needs either text or file/],
    [{ replace: { safety: { file: "gone.md" } } }, /"safety" cannot be loaded: .*gone\.md does not exist/],
  ])("refuses %j", async (sections, message) => {
    const config = join(folder({ "proem.json": { agents: { defaults: { sections } } } }), "proem.json");
    await expect(renderWith({}, { config })).rejects.toThrow(message);
  });
});

test("a channel promises reactions and approval cards only where the host has them", async () => {
  const agent = await openAgent({ workspace: folder(), config: {} });
  const promised = async (facts) =>
    (await agent.render({ channel: "telegram", ...facts })).text.match(/## Reactions|approval cards/g);
  expect(await promised({})).toBeNull();
  expect(await promised({ host: "openclaw" })).toEqual(["approval cards", "## Reactions"]);
  expect(await promised({ capabilities: { reactions: "minimal" } })).toEqual(["## Reactions"]);
});
