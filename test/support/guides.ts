import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { textOf } from "./examples.js";
import { folder, put } from "./files.js";
import { startModel } from "./model.js";
import { freePort } from "./ports.js";

const NUMBER = /\d[\d,]*(?:\.\d+)?/g;
const numberIn = (digits) => Number(digits.replaceAll(",", ""));

/** `…` stands for any text. A count may differ by a third, since paths and the date are in the prompt. */
function isLike(line, shown) {
  const pattern = shown
    .trim()
    .split(NUMBER)
    .map((text) =>
      text
        .replace(/[$()*+.?[\\\]^{|}]/g, "\\$&")
        .replace(/ +/g, " +")
        .replaceAll("…", ".*"),
    )
    .join(`(${NUMBER.source})`);
  const found = new RegExp(`^ *${pattern} *$`).exec(line)?.slice(1).map(numberIn);
  const wanted = (shown.match(NUMBER) ?? []).map(numberIn);
  return Boolean(found?.every((value, index) => Math.abs(value - wanted[index]) <= wanted[index] / 3));
}

/** The first line of `shown` that the output lacks, taking both in order. */
function missing(output, shown) {
  const lines = output.split("\n");
  return shown
    .split("\n")
    .filter((line) => line.trim())
    .find((wanted) => !lines.splice(0, lines.findIndex((line) => isLike(line, wanted)) + 1).length);
}

/** A page's commands and programs, each with the output that the page shows right after it. */
export function stepsOf(text) {
  const blocks = [...text.matchAll(/^```(\w+)\n([\s\S]*?)^```$/gm)];
  return blocks.flatMap(([, language, code], index) => {
    const [, next, shown] = blocks[index + 1] ?? [];
    return /^(sh|js)$/.test(language) ? { language, code, shown: next === "text" ? shown : undefined } : [];
  });
}

/** Does what a guide says, in a project where Proem is installed, with a loopback model as Anthropic. */
export async function followGuide(page, project) {
  const [model, port, scratch] = [await startModel(), await freePort(), folder()];
  onTestFinished(model.close);
  model.respond = ({ raw }) => ({
    text: "This is the model's reply. ".repeat(raw.includes("one paragraph") ? 10 : 1).trim(),
  });
  const env = {
    ...process.env,
    PATH: `${join(project, "node_modules/.bin")}:${process.env.PATH}`,
    ANTHROPIC_API_KEY: "dummy",
    ANTHROPIC_BASE_URL: `${model.url}/v1`,
  };
  const text = textOf(page)
    .replaceAll("proem proxy ", `proem proxy --port ${port} `)
    .replaceAll("127.0.0.1:8788", `127.0.0.1:${port}`)
    .replaceAll("https://api.anthropic.com", model.url);

  const cwd = put(join(scratch, "cwd"), project);
  for (const { language, code, shown } of stepsOf(text)) {
    expect(shown, `${page} shows no output for:\n${code}`).toBeDefined();
    const here = readFileSync(cwd, "utf8").trim();
    const staysUp = code.startsWith("proem proxy");
    const command = language === "js" ? `node ${put(join(here, "try.mjs"), code)}` : code;
    const child = spawn("bash", ["-ec", staysUp ? `exec ${command}` : `${command}\npwd > ${cwd}`], { cwd: here, env });
    onTestFinished(() => child.kill());
    let output = "";
    child.stdin.end();
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (output += chunk));
    if (staysUp) await expect.poll(() => output, { timeout: 20_000 }).toContain("\n");
    else expect((await once(child, "close"))[0], output).toBe(0);
    expect(missing(output, shown), `${code}\nprinted:\n${output}`).toBeUndefined();
  }
  return model;
}
