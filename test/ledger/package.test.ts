import { readFileSync } from "node:fs";
import { runInNewContext } from "node:vm";
import { transformSync } from "esbuild";
import { expect, test } from "vitest";

test("proem/ledger runs with no module or global of Node's", () => {
  const bundle = readFileSync(new URL("../../dist/ledger.js", import.meta.url), "utf8");
  const { code } = transformSync(bundle, { format: "iife", globalName: "ledger" });
  const { advance, applyEntry, EMPTY_LEDGER } = runInNewContext(`${code}; ledger`);
  const input = (text) => ({
    head: { blocks: [{ id: "rules", kind: "section", section: "rules", placement: "stable", text }], tools: [] },
    now: 0,
    add: [{ kind: "message", message: "Hello." }],
  });
  const { layout, decision } = advance(
    applyEntry(EMPTY_LEDGER, advance(EMPTY_LEDGER, input("Be brief.")).entry),
    input("Be kind."),
  );
  expect([decision.kind, layout.system.text]).toEqual(["append", "Be brief."]);
  expect(layout.slots[1].before.join()).toContain("Be kind.");
});
