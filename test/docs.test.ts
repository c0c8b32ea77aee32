import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import JSON5 from "json5";
import { afterAll, describe, expect, test } from "vitest";
import { openAgent } from "../src/index.js";
import { proem } from "./support/cli.js";
import { examples, pages, textOf } from "./support/examples.js";
import { folder, put } from "./support/files.js";
import { startModel } from "./support/model.js";

const model = await startModel();
afterAll(model.close);

describe("the docs", () => {
  test.each(examples("js").filter(([title]) => !title.startsWith("docs/guide-")))("%s runs", async (_, code) => {
    put(join(process.env.HOME, ".proem/proem.json"), model.config());
    const env = { ...process.env, ANTHROPIC_API_KEY: "dummy", ANTHROPIC_BASE_URL: `${model.url}/v1` };
    const run = promisify(execFile)(process.execPath, ["--input-type=module", "-e", code], { env });
    await expect(run).resolves.toBeDefined();
  });

  test.each(examples("json5"))("%s is a config with only known keys", async (_, code) => {
    const agent = await openAgent({ workspace: folder(), config: put(join(folder(), "proem.json"), code) });
    expect(JSON5.parse(code)).toBeTypeOf("object");
    const { findings } = await agent.doctor();
    expect(findings.filter(({ code }) => code === "config-key" || code === "bad-config")).toEqual([]);
  });

  test.each(pages)("%s links only to files and headings that exist", (page) => {
    const anchors = (file) =>
      [...textOf(file).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
        title
          .toLowerCase()
          .replace(/[^\w -]/g, "")
          .replaceAll(" ", "-"),
      );
    const broken = [...textOf(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].filter(([, path, anchor]) => {
      const file = path ? join(dirname(page), path) : page;
      return !existsSync(file) || (anchor && !anchors(file).includes(anchor));
    });
    expect(broken.map(([link]) => link)).toEqual([]);
  });

  test("the README's table has every page, and the CLI page has every command and shared option", async () => {
    for (const page of pages.slice(1)) expect(textOf("README.md")).toContain(`(${page})`);
    const commands = (await proem(["--help"])).stdout.split("Commands:")[1].match(/(?<=^ {2})[a-z]+/gm);
    const options = (await proem(["render", "--help"])).stdout.match(/(?<= )--[a-z-]+/g);
    for (const name of [...commands.filter((one) => one !== "help"), ...options])
      expect(textOf("docs/cli.md")).toContain(`\`${name}`);
  });
});
