import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { expect, test } from "vitest";
import { childrenOf, configJsonSchema } from "../../src/config/reference.js";
import { folder } from "../support/files.js";
import { typeErrors } from "../support/tsc.js";

test("the published Config is the very type that zod infers", () => {
  const project = folder({
    "same.mts": `
      import type { Config as Inferred } from ${JSON.stringify(resolve("src/config/schema/index.js"))};
      import type { Config as Published } from ${JSON.stringify(resolve("dist/types/index.js"))};
      // Unlike assigning each to the other, this notices a missing optional key.
      type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
      export const same: Same<Inferred, Published> = true;
      export const different: Same<Inferred, Omit<Published, "update">> = false;`,
  });
  expect(typeErrors(project, "same.mts", "--noEmit", "--lib", "esnext,dom")).toBe("");
});

test("the published Config has each key's description as its doc comment", () => {
  const declaration = readFileSync("dist/types/config/schema/index.d.ts", "utf8").replace(/\n */g, " ");
  const comments = (schema) =>
    Object.entries(childrenOf(schema)).flatMap(([name, child]) => [
      ...(name === "*" ? [] : [`/** ${child.description} */ "${name}"`]),
      ...comments(child),
    ]);
  const expected = comments(configJsonSchema());
  expect(expected).toContain('/** The workspace folder. */ "workspace"');
  expect(expected.filter((comment) => !declaration.includes(comment))).toEqual([]);
});
