import { join } from "node:path";
import { expect, test } from "vitest";
import { proem } from "../support/cli.js";
import { put } from "../support/files.js";

const inState = (name, content) => put(join(process.env.HOME, ".proem", name), content);

test.each([
  ["a line of spaces", "   \n"],
  ["a line with a tab", "\t\r\n"],
  ["an indented comment", "  # WORD=old\n"],
  ["a line that sets nothing", "remember to rotate this\n"],
  ["very many blank lines", `${" \n".repeat(400_000)}# End\n`],
])("a variable in .env counts after %s, and reading it prints nothing", async (_, between) => {
  inState(".env", `FIRST=1\n${between}WORD=kept\n`);
  inState("proem.json", { agents: { defaults: { sections: { replace: { identity: `\${FIRST} \${WORD}` } } } } });
  const result = await proem(["render", "--mode", "none"], { env: { DOTENV_DEBUG: "true" } });
  expect(result).toEqual({ code: 0, stdout: "1 kept\n", stderr: "" });
});

test("a PostgreSQL URL after a line of spaces is used", async () => {
  inState(".env", "FIRST=1\n   \nPROEM_POSTGRES_URL=not-a-url\n");
  expect((await proem(["status"])).stderr).toMatch(/The PostgreSQL URL is not valid/);
});
