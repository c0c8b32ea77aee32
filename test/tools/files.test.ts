import { chmodSync, existsSync, linkSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { startAgent } from "./support.js";

const SMALL = { contextLimits: { toolResultMaxChars: 400 } };

test("read gives lines by offset and limit, and lists a folder", async () => {
  const files = { "a.txt": "one\r\ntwo\r\nthree\r\n", "sub/b.txt": "", "logo.png": Buffer.from([137, 80, 0, 0]) };
  const { calls } = await startAgent({ files });
  const reads = [
    { path: "a.txt" },
    { file_path: "a.txt", offset: "2", limit: 1 },
    { path: "a.txt", offset: 9, limit: null },
    { path: "." },
    { path: "sub/b.txt" },
    { path: "logo.png" },
    { path: "gone.txt" },
  ];
  expect(await calls(reads.map((input) => ["read", input]))).toEqual([
    "one\ntwo\nthree",
    "two\n[There is more. Continue with offset=3.]",
    expect.stringContaining("offset=9 is past the end"),
    "a.txt\nlogo.png\nsub/",
    "(empty file)",
    "Error: logo.png is not a text file.",
    "Error: gone.txt does not exist.",
  ]);
});

test("following each page's note gives the whole file within the limit, however long its lines", async () => {
  const { call } = await startAgent({ defaults: SMALL, files: {} });
  const line = fc
    .tuple(fc.constantFrom("ab ", "語", "👩‍👩‍👧"), fc.nat(120))
    .map(([unit, count]) => `>${unit.repeat(count)}`);
  const property = fc.asyncProperty(fc.array(line, { minLength: 1, maxLength: 4 }), async (lines) => {
    const session = { session: crypto.randomUUID() };
    await call("write", { path: "f.txt", content: lines.join("\n") }, session);
    let [whole, next] = ["", {}];
    while (next) {
      const page = await call("read", { path: "f.txt", ...next }, session);
      expect(page.length).toBeLessThanOrEqual(400);
      const [note, offset, column] = /\n\[.*Continue with offset=(\d+)(?: and column=(\d+))?\.\]$/.exec(page) ?? [];
      whole += note ? page.slice(0, -note.length) + (column ? "" : "\n") : page;
      next = note && { offset: Number(offset), column: Number(column ?? 0) };
    }
    expect(whole).toBe(lines.join("\n"));
  });
  await fc.assert(property, { seed: 5, numRuns: 8 });
});

test("the far end of a huge single line can be read", async () => {
  const { call } = await startAgent({ files: { "big.json": `${"x".repeat(5_000_000)}END\nnext` } });
  expect(await call("read", { path: "big.json", column: 4_999_998 })).toBe("xxEND\nnext");
});

test("write makes folders and keeps a file's mode", async () => {
  const { calls, text, workspace } = await startAgent({ files: { "run.sh": "old" } });
  chmodSync(join(workspace, "run.sh"), 0o700);
  await calls([
    ["write", { filePath: "a/b/c.md", content: "new" }],
    ["write", { path: "run.sh", content: "" }],
  ]);
  expect([text("a/b/c.md"), text("run.sh")]).toEqual(["new", ""]);
  expect(statSync(join(workspace, "run.sh")).mode & 0o777).toBe(0o700);
});

test("a hard-linked note stays joined, and any other file is parted from its links", async () => {
  const { calls, text, workspace } = await startAgent({ files: { "a.md": "old", "a.js": "old" } });
  for (const ending of ["md", "js"]) linkSync(join(workspace, `a.${ending}`), join(workspace, `b.${ending}`));
  await calls(["b.md", "b.js"].map((path) => ["write", { path, content: "new" }]));
  expect([text("a.md"), text("a.js"), text("b.js")]).toEqual(["new", "old", "new"]);
});

test.each([
  [
    {
      edits: [
        { oldText: "one", newText: "$& 1" },
        { oldText: "three", newText: "one" },
      ],
    },
    "$& 1 two two one",
  ],
  [{ oldText: "one", newText: "1" }, "1 two two three"],
  [{ edits: '[{"oldText":"one ","newText":""}]' }, "two two three"],
  [{ old_string: "two", new_string: "2", replace_all: true }, "one 2 2 three"],
])("edit takes %j", async (input, after) => {
  const { call, text } = await startAgent({ files: { "a.txt": "one two two three" } });
  expect(await call("edit", { path: "a.txt", ...input })).toBe("Changed a.txt.");
  expect(text("a.txt")).toBe(after);
});

test("an edit that cannot be made in full changes nothing", async () => {
  const { calls, text } = await startAgent({
    files: { "a.txt": "one aaa", "old.txt": Buffer.from("caf\xe9", "latin1") },
  });
  const edit = (path, ...olds) => ["edit", { path, edits: olds.map((oldText) => ({ oldText, newText: "x" })) }];
  const results = await calls([
    edit("a.txt", "one", "none"),
    edit("a.txt", "aa"),
    edit("a.txt", "one", "ne"),
    edit("a.txt", ""),
    edit("old.txt", "caf"),
    edit("b.txt", "x"),
  ]);
  expect(results).toEqual(
    [/not in a.txt/, /occurs 2 times/, /overlap/, /not in a.txt/, /not valid UTF-8/, /does not exist/].map((one) =>
      expect.stringMatching(one),
    ),
  );
  expect(text("a.txt")).toBe("one aaa");
});

test("edit keeps a file's encoding and line ends", async () => {
  const wide = (text) => Buffer.from(`\ufeff${text}`, "utf16le");
  const { calls, text, workspace } = await startAgent({
    files: { "wide.md": wide("a\r\nb\r\nc"), "mixed.txt": "one\r\ntwo\nthree\rfour" },
  });
  await calls([
    ["edit", { path: "wide.md", oldText: "a\nb", newText: "é\nB" }],
    ["edit", { path: "mixed.txt", oldText: "four", newText: "4" }],
  ]);
  expect(readFileSync(join(workspace, "wide.md"))).toEqual(wide("é\r\nB\r\nc"));
  expect(text("mixed.txt")).toBe("one\r\ntwo\nthree\r4");
});

test("a key is hidden in results, and writing the result back does not erase it", async () => {
  const { calls, text } = await startAgent({ files: { "notes.txt": "key: dummy-key-for-tests" } });
  const [shown, saved] = await calls([
    ["read", { path: "notes.txt" }],
    ["write", { path: "notes.txt", content: "key: [hidden]\nmore" }],
  ]);
  expect(shown).toBe("key: [hidden]");
  expect(saved).toMatch(/would erase it/);
  expect(text("notes.txt")).toBe("key: dummy-key-for-tests");
});

test("a bad call gives an error that names the fault, and the turn goes on", async () => {
  const { calls, workspace } = await startAgent();
  const results = await calls([
    ["reed", {}],
    ["read", '{"path": '],
    ["write", { path: "a.txt" }],
    ["read", { path: 3 }],
    ["process", { action: "dance" }],
    ["read", { path: "a\0b" }],
  ]);
  expect(results).toEqual(
    [/no tool "reed".*read, write/, /not a JSON object/, /content/, /Bad value for path/, /action.*poll/, /^Error/].map(
      (one) => expect.stringMatching(one),
    ),
  );
  expect(existsSync(join(workspace, "a.txt"))).toBe(false);
});
