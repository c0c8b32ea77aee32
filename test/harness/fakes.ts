import { appendFileSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";
import { openAgent } from "../../src/index.js";
import { folder, put, skillFile } from "../support/files.js";

export const HARNESSES = ["codex", "claude", "gemini"];
const FAKE = fileURLToPath(new URL("fake-program.mjs", import.meta.url));
const NAMES = ["AGENTS", "SOUL", "IDENTITY", "USER", "TOOLS", "BOOTSTRAP", "MEMORY", "HEARTBEAT"];

export const marks = (value) => (JSON.stringify(value).match(/MARK_[A-Z]+/g) ?? []).map((mark) => mark.slice(5)).sort();

export const markedWorkspace = (more = {}) =>
  folder({
    ...Object.fromEntries(NAMES.map((name) => [`${name}.md`, `MARK_${name}\n${"A line of the file.\n".repeat(20)}`])),
    "memory/boat.md": "The boat is called MARK_NOTE.",
    "skills/knots/SKILL.md": skillFile("knots", "Ties knots. MARK_SKILL"),
    ...more,
  });

/** An agent whose three harnesses are the fake program. PATH is empty, so that no real one can be found. */
export async function withFakes({ config = {}, files, options } = {}) {
  const [workspace, home] = [markedWorkspace(files), folder({ plan: {}, log: "" })];
  const env = { HOME: home, PATH: folder(), FAKE_PLAN: join(home, "plan"), FAKE_LOG: join(home, "log") };
  const harnesses = Object.fromEntries(
    HARNESSES.map((name) => [name, { command: process.execPath, args: [FAKE, name], ...config.harnesses?.[name] }]),
  );
  const file = put(join(home, ".proem/proem.json"), { ...config, harnesses });
  const agent = await openAgent({ workspace, env, config: file, ...options });
  onTestFinished(() => agent.close());
  const log = () => readFileSync(env.FAKE_LOG, "utf8").split("\n").slice(0, -1).map(JSON.parse);
  return {
    agent,
    workspace,
    env,
    log,
    // In one step, since a sub-agent's program may be reading it.
    plan: (plan) => renameSync(put(`${env.FAKE_PLAN}.next`, plan), env.FAKE_PLAN),
    append: (name, text) => appendFileSync(join(workspace, name), `${text}\n`),
    /** The turn's result, with what the program was given as `sent`. */
    run: async (harness, request = {}) => ({
      ...(await agent.run({ harness, message: "Hello", ...request })),
      sent: log().findLast((entry) => "input" in entry),
    }),
  };
}
