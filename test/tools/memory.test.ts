import { readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { proem } from "../support/cli.js";
import { put } from "../support/files.js";
import { startAgent } from "./support.js";

const NOTES = {
  en: ["The dentist moved the appointment to Friday.", "when is my dentist appointment"],
  de: ["Die Steuererklärung für Müller ist im März fällig.", "steuer muller"],
  fr: ["Rendez-vous à l'école avec Hélène.", "ecole helene"],
  ru: ["Купила билеты на поезд до Казани.", "билет казань"],
  ja: ["来週の火曜日に京都で会議があります。", "京都の会議"],
  zh: ["妈妈的生日是三月十二号，她喜欢兰花。", "妈妈喜欢什么花"],
  ko: ["내일 병원에서 건강검진을 받습니다.", "건강검진"],
  th: ["พรุ่งนี้ต้องไปต่อใบขับขี่ที่ขนส่ง", "ใบขับขี่"],
  fa: ["کلید خانه پیش همسایه است.", "كليد خانه"],
  hi: ["बिजली का बिल सोमवार को भरना है।", "बिजली बिल"],
};
const files = Object.fromEntries(
  Object.entries(NOTES).map(([name, [text]]) => [`memory/${name}.md`, `# Notes\n\n${text}\n`]),
);
const searching = (queries) => queries.map((query) => ["memory_search", { query }]);
const firstLine = (text) => text.split("\n")[0];

test("the right note comes first in each language, with its path and lines", async () => {
  const { calls } = await startAgent({ files: { ...files, "MEMORY.md": "My week is busy. When is the bus?" } });
  const results = await calls(searching(Object.values(NOTES).map(([, query]) => query)));
  expect(results.map(firstLine)).toEqual(Object.keys(files).map((path) => `${path}#L1-L3`));
});

test("a search sees edits, new notes and deletions at once", async () => {
  const { call, workspace } = await startAgent({ files: { "MEMORY.md": "The cat is called Miso." } });
  const search = (query) => call("memory_search", { query });
  expect(await search("cat")).toContain("Miso");
  put(join(workspace, "MEMORY.md"), "The cat is called Tofu.");
  put(join(workspace, "memory/trips/rome.md"), "The hotel was loud.");
  expect([await search("cat"), await search("hotel")]).toEqual([
    "MEMORY.md#L1-L1\nThe cat is called Tofu.",
    "memory/trips/rome.md#L1-L1\nThe hotel was loud.",
  ]);
  rmSync(join(workspace, "memory"), { recursive: true });
  expect(await search("hotel")).toMatch(/No notes match/);
});

test("a new process takes up the stored index, and still sees the notes as they are now", async () => {
  const days = Array.from({ length: 60 }, (_, day) => [`memory/day-${day}.md`, `Baked loaf${day}.`]);
  const { model, workspace } = await startAgent({ files: { ...files, ...Object.fromEntries(days) } });
  const search = async (query) => {
    model.script.push({ call: { name: "memory_search", input: { query, maxResults: 1 } } });
    await proem(["run", "-m", "Look."], { cwd: workspace });
    return model.requests.at(-1).body.messages.at(-1).content[0].content;
  };
  expect(await search("dentist")).toContain("Friday");
  const folder = join(process.env.HOME, ".proem/memory-index");
  const stored = join(folder, readdirSync(folder)[0]);
  const { ino, mode } = statSync(stored);
  put(join(workspace, "memory/en.md"), "The dentist is on Monday now.");
  rmSync(join(workspace, "memory/day-7.md"));
  expect(await search("dentist Friday loaf7")).toBe("memory/en.md#L1-L1\nThe dentist is on Monday now.");
  expect(await search("loaf8")).toBe("memory/day-8.md#L1-L1\nBaked loaf8.");
  expect([statSync(stored).ino, mode & 0o777]).toEqual([ino, 0o600]);
  put(stored, "{ damaged");
  expect(await search("dentist")).toContain("Monday");
});

test("a rare word outweighs a common one, and a misspelt or inflected word is found", async () => {
  const notes = ["Paid the rent.", "Paid the rent late.", "Paid the plumber.", "Ordered tomatoes for the restaurant."];
  const { calls } = await startAgent({
    files: Object.fromEntries(notes.map((text, day) => [`memory/2030-01-0${day + 1}.md`, text])),
  });
  const results = await calls(searching(["rent plumber", "resturant", "tomato", "what happened on 2030-01-02"]));
  expect(results.map((result) => result.split("\n")[1])).toEqual([notes[2], notes[3], notes[3], notes[1]]);
});

test("a match deep in one long line is shown, and a file that cannot be searched is named", async () => {
  const { call } = await startAgent({
    files: { "memory/a.md": `${"filler words ".repeat(900)}the zebra escaped`, "memory/b.md": Buffer.from([0, 1, 2]) },
  });
  expect(await call("memory_search", { query: "zebra" })).toMatch(
    /^memory\/a.md#L1-L1\n.*zebra escaped\n\nNot searched: .*b\.md/,
  );
});

test("memory_get takes a citation, keeps to its limits, and opens only notes", async () => {
  const lines = Array.from({ length: 9 }, (_, index) => `line ${index + 1}`).join("\n");
  const { calls } = await startAgent({
    files: { "memory.md": lines, "other.md": "other" },
    defaults: { contextLimits: { memoryGetDefaultLines: 2 } },
  });
  const inputs = [
    { path: "MEMORY.md" },
    { path: "memory.md#L7-L9" },
    { path: "memory/../other.md" },
    { path: "memory/gone.md" },
  ];
  expect(await calls(inputs.map((input) => ["memory_get", input]))).toEqual([
    "line 1\nline 2\n[There is more. Continue with from=3.]",
    "line 7\nline 8\nline 9",
    expect.stringMatching(/is not MEMORY.md/),
    expect.stringMatching(/does not exist/),
  ]);
});
