import { closeSync, openSync, writeSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { proem } from "../support/cli.js";
import { folder } from "../support/files.js";
import { blockText, chapters, fileText, noticeOf, renderWith } from "../support/render.js";

const MARKER = /\n?^\[Left out here: .*\]$\n?/m;
const cutTo = async (text, bootstrapMaxChars) =>
  fileText(await renderWith({ "AGENTS.md": text }, { defaults: { bootstrapMaxChars } }), "AGENTS.md");

test("a long file uses its budget, and model and operator learn exactly what was cut", async () => {
  const text = chapters(30, 26_000).trimEnd();
  const rendered = await renderWith({ "AGENTS.md": text });
  const sent = fileText(rendered, "AGENTS.md");
  expect(sent.length).toBeGreaterThan(19_200);
  expect(sent.length).toBeLessThanOrEqual(20_000);

  const [marker, first, last] = sent.match(/\[Left out here: lines (\d+)-(\d+).*\]/);
  const lines = text.split("\n");
  expect(sent).toBe([...lines.slice(0, first - 1), marker, ...lines.slice(last)].join("\n"));
  const lost = lines.slice(first - 1, last).flatMap((line) => line.match(/Rule \d+/) ?? []);
  expect(lost.length).toBeGreaterThan(5);
  expect(marker.match(/Rule \d+/g)).toEqual(lost);
  const notice = noticeOf(rendered, "file-cut");
  expect(notice).toMatchObject({ level: "warning", names: lost });
  expect(notice.message).toContain(`lines ${first}-${last}`);
});

test.each([
  ["one long paragraph", `Intro.\n\n${"word ".repeat(9000)}`],
  ["long paragraphs", `${"word ".repeat(590)}\n\n`.repeat(15)],
  ["no spaces", "字".repeat(40_000)],
  ["one endless character", `e${"\u0301".repeat(40_000)}`],
])("a file of %s still uses its budget", async (_, text) => {
  expect((await cutTo(text, 20_000)).length).toBeGreaterThan(19_000);
});

test("large files share the total, and small ones arrive whole", async () => {
  const large = chapters(10, 25_000);
  const rendered = await renderWith({
    ...Object.fromEntries(["AGENTS.md", "SOUL.md", "TOOLS.md"].map((name) => [name, large])),
    "USER.md": "u".repeat(3000),
    "MEMORY.md": "m".repeat(6000),
  });
  const size = (name) => fileText(rendered, `${name}.md`).length;
  expect([size("USER"), size("MEMORY")]).toEqual([3000, 6000]);
  for (const name of ["AGENTS", "SOUL", "TOOLS"]) expect(Math.abs(size(name) - 16_500)).toBeLessThan(500);
  expect(noticeOf(rendered, "file-cut").fix).toContain("bootstrapTotalMaxChars");
});

test.each(["👩🏽‍🚒", "🇵🇹", "𠮷", "بِّ", "e\u0301"])("a cut never splits %s", async (character) => {
  for (let limit = 300; limit < 308; limit++) {
    const pieces = (await cutTo(character.repeat(500), limit)).split(MARKER);
    expect(pieces.map((piece) => piece.length > 0 && piece.replaceAll(character, ""))).toEqual(["", ""]);
  }
});

test("a cut inside a code fence closes it and opens it again", async () => {
  const sent = await cutTo(`Run:\n\n~~~~sh\n${"# not a heading\necho hi\n".repeat(200)}~~~~\n\nDone.`, 800);
  expect(sent).toMatch(/\n~~~~\n\[Left out here: lines \d+-\d+\.\]\n~~~~\n[\s\S]*~~~~\n\nDone\.$/);
});

test.each([
  ["always", { once: undefined }],
  ["once", { once: true }],
  ["off", undefined],
])("the truncation warning set to %s", async (bootstrapPromptTruncationWarning, expected) => {
  const rendered = await renderWith(
    { "SOUL.md": chapters(9, 21_000) },
    { defaults: { bootstrapPromptTruncationWarning } },
  );
  const warning = rendered.blocks.find(({ id }) => id === "truncation_warning");
  expect(warning && { once: warning.once }).toEqual(expected);
  expect(blockText(rendered, "file:SOUL.md")).toMatch(MARKER);
  expect(noticeOf(rendered, "file-cut")).toBeDefined();
});

describe("a file too large to load", () => {
  test("never hides the gap between its ends, however large the budget", async () => {
    const lines = Array.from({ length: 200_000 }, (_, index) => `- 記録 ${index + 1}`);
    const defaults = { bootstrapMaxChars: 9_000_000, bootstrapTotalMaxChars: 9_000_000 };
    const rendered = await renderWith({ "MEMORY.md": lines.join("\n") }, { defaults });
    const sent = fileText(rendered, "MEMORY.md");
    const [marker, first, after] = sent.match(/\[Left out here: from line (\d+) up to the last (\d+) lines\.\]/);
    expect(sent === [...lines.slice(0, first - 1), marker, ...lines.slice(-after)].join("\n")).toBe(true);
    expect(noticeOf(rendered, "file-cut").message).toContain("the limit on loaded bytes");
  });

  test.each([
    ["headings with CRLF", "# h\r\n", "utf8"],
    ["UTF-16", "- 今日の記録\r\n", "utf16le"],
    ["one line", "語", "utf8"],
  ])("200 MB of %s gives its two ends in under 150 MB", async (_, unit, encoding) => {
    const cwd = folder({
      "peak.cjs": 'process.on("exit", () => console.error("peak", process.resourceUsage().maxRSS));',
    });
    const filler = unit.repeat(600_000);
    // The middle is never read, so it can be a hole that takes no disk.
    const file = openSync(join(cwd, "MEMORY.md"), "w");
    writeSync(file, `\ufeffFIRST ${filler}`, 0, encoding);
    writeSync(file, `${filler} LAST`, 200_000_000, encoding);
    closeSync(file);
    const { stdout, stderr } = await proem(["render"], { cwd, env: { NODE_OPTIONS: "--require ./peak.cjs" } });
    expect(stdout).toMatch(/\nFIRST [\s\S]*\[Left out here: from line[\s\S]* LAST\n/);
    expect(stdout).not.toContain("\ufffd");
    expect(Number(stderr.match(/peak (\d+)/)[1])).toBeLessThan(150_000);
  });
});

test("a line added to a small file leaves the cuts in the large ones where they were", async () => {
  const long = "Sweep up. ".repeat(3000);
  const cuts = async (user) => {
    const rendered = await renderWith({ "AGENTS.md": long, "SOUL.md": long, "TOOLS.md": long, "USER.md": user });
    return ["AGENTS.md", "SOUL.md", "TOOLS.md"].map((name) => fileText(rendered, name));
  };
  const user = "Amira runs a bakery.\n".repeat(20);
  const before = await cuts(user);
  expect(before.join("").length).toBeGreaterThan(57_000);
  expect(await cuts(`${user}She takes her tea without milk, and is never up after ten.`)).toEqual(before);
});

test("a heading that is cut many times is named once", async () => {
  const sent = await cutTo("## Notes\n\nThe flour came late.\n\n".repeat(200), 1000);
  expect(sent).toMatch(/with the headings "Notes"\.\]/);
});
