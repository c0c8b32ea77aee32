import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import * as z3 from "zod/v3";
import * as z from "zod/v4";
import * as mini from "zod/v4-mini";
import { skillFile } from "../support/files.js";
import { startAgent, toolsOf } from "./support.js";

const GUEST = { sender: "guest", senderId: "7" };
const files = {
  "AGENTS.md": "OPEN rules",
  "notes/medical.md": "CLOSED diagnosis",
  "README.md": "CLOSED plans",
  "shop/menu/bread.md": "OPEN bread",
  "shop/menu/.draft": "CLOSED draft",
  "shop/costs.md": "CLOSED costs",
  "skills/SKILL.md": skillFile("stray", "Stands above the others."),
  "skills/tidy/SKILL.md": skillFile("tidy", "Tidies."),
  "skills/tidy/steps.md": "OPEN steps",
  "skills/tidy/.env": "CLOSED key",
};

test.each([
  [undefined, ["AGENTS.md", "skills/tidy/steps.md"]],
  [["./shop/menu/"], ["AGENTS.md", "shop/menu/bread.md", "skills/tidy/steps.md"]],
  [["**/bread.md"], ["AGENTS.md", "shop/menu/bread.md", "skills/tidy/steps.md"]],
])("with the paths %j shared, a guest reads only %j", async (paths, open) => {
  const { calls, workspace } = await startAgent({ files, defaults: { audiences: { guest: { paths } } } });
  symlinkSync("../../notes/medical.md", join(workspace, "skills/tidy/link.md"));
  symlinkSync("../costs.md", join(workspace, "shop/menu/link.md"));
  const names = [
    ...Object.keys(files),
    "skills/tidy/link.md",
    "shop/menu/link.md",
    join(process.cwd(), "src/index.ts"),
  ];
  const results = await calls(
    names.map((path) => ["read", { path }]),
    GUEST,
  );
  expect(names.filter((_, index) => results[index].startsWith("OPEN"))).toEqual(open);
  expect(results.join()).not.toMatch(/CLOSED|export/);
});

test("a guest can list the way to what is shared, and learns of nothing else", async () => {
  const { calls, model } = await startAgent({ files, defaults: { audiences: { guest: { paths: ["shop/menu"] } } } });
  const [top, shop, there, absent] = await calls(
    [".", "shop", "notes/medical.md", "notes/nothing.md"].map((path) => ["read", { path }]),
    GUEST,
  );
  expect([top, shop]).toEqual(["AGENTS.md\nshop/\nskills/", "menu/"]);
  expect(absent.replace("nothing", "medical")).toBe(there);
  expect(model.requests[0].raw).not.toContain(process.cwd());
});

const stock = { name: "stock", description: "Counts.", parameters: { type: "object" }, run: () => "Twelve." };

test.each(["", undefined])("a host's tool with the description %j works", async (description) => {
  const { call } = await startAgent({ tools: [{ ...stock, description }] });
  expect(await call("stock", {})).toBe("Twelve.");
});

test.each([
  ["zod", z.object({ kind: z.string().refine((kind) => kind !== "air"), jars: z.number().default(2) })],
  ["zod 3", z3.object({ kind: z3.string().refine((kind) => kind !== "air"), jars: z3.number().default(2) })],
  ["zod mini", mini.object({ kind: mini.string().check(mini.regex(/^jam/)), jars: mini._default(mini.number(), 2) })],
])("a host's tool takes a schema of %s", async (_, parameters) => {
  const { call, model } = await startAgent({ tools: [{ ...stock, parameters, run: (input) => input }] });
  expect(await call("stock", { kind: "jam" })).toBe('{"kind":"jam","jars":2}');
  expect(await call("stock", { kind: "air" })).toMatch(/^Error: Bad/);
  expect(model.requests[0].body.tools.at(-1).input_schema).toMatchObject({
    type: "object",
    properties: { kind: { type: "string" } },
    required: ["kind"],
  });
});

test.each([undefined, z.string(), z.object({ at: z.date() })])(
  "parameters that no model can take are refused",
  async (parameters) => {
    await expect(startAgent({ tools: [{ ...stock, parameters }] })).rejects.toThrow(/^The tool stock has/);
  },
);

test("a host's tool that a guest does not get is named, with the key that allows it", async () => {
  const { agent, model } = await startAgent({ tools: [stock] });
  const { notices } = await agent.run({ ...GUEST, message: "Hello." });
  expect(toolsOf(model.requests[0])).not.toContain("stock");
  expect(notices).toContainEqual(
    expect.objectContaining({ level: "warning", message: expect.stringMatching(/stock.*audiences.guest.tools/) }),
  );
});
