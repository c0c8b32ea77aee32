import { join } from "node:path";
import { onTestFinished } from "vitest";
import { openAgent } from "../../src/index.js";
import { proem } from "../support/cli.js";
import { folder, put } from "../support/files.js";
import { MODELS, startModel } from "../support/model.js";

/** An agent on a loopback model, and `cli`, which runs a command on the same workspace, config and sessions. */
export async function setUp(files, { ref = MODELS.anthropic, defaults = {}, rest = {} } = {}) {
  const model = await startModel();
  const workspace = folder(files);
  const config = put(join(folder(), "proem.json"), model.config(ref, defaults, rest));
  const agent = await openAgent({ workspace, config });
  onTestFinished(() => agent.close().then(model.close));
  return {
    model,
    agent,
    workspace,
    config,
    save: (name, text) => put(join(workspace, name), text),
    cli: (...args) => proem([...args, "--workspace", workspace, "--config", config]),
  };
}

export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

export const numbered = (sentence, count) => Array.from({ length: count }, (_, n) => `- ${n}: ${sentence}`).join("\n");

/** The lines that are wider than a terminal. A path is never broken, so a line that holds one may be. */
export const tooWide = (text) => text.split("\n").filter((line) => line.length > 80 && !/\/\S{20}/.test(line));
