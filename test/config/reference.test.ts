import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { childrenOf, configJsonSchema } from "../../src/config/reference.js";
import { SECTIONS } from "../../src/prompt/sections/index.js";

const inProject = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
const page = (name) => readFileSync(inProject(`docs/${name}`), "utf8").replaceAll("\r\n", "\n");

test("the reference page matches the schema; `npm run docs:gen` renews it", () => {
  const fresh = execFileSync(process.execPath, [inProject("scripts/config-reference.mjs"), "--print"], {
    encoding: "utf8",
  });
  expect(page("configuration-reference.md")).toBe(fresh);
});

test("every key has a description", () => {
  const keys = (schema, path) =>
    Object.entries(childrenOf(schema)).flatMap(([name, child]) => [
      ...(name === "*" ? [] : [{ path: path + name, description: child.description }]),
      ...keys(child, `${path}${name}.`),
    ]);
  const all = keys(configJsonSchema(), "");
  expect(all.map(({ path }) => path)).toContain("agents.entries.*.heartbeat.activeHours.start");
  expect(all.filter(({ description }) => !description)).toEqual([]);
});

test("the page on the prompt lists every section, in order", () => {
  const table = page("prompt.md").split("\n## ")[1];
  expect(table.match(/^- .*/gm).flatMap((line) => line.match(/(?<=`)\w+(?=`)/g))).toEqual(SECTIONS.map(({ id }) => id));
});
