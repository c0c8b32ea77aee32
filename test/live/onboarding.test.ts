import { readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { PEERS_DIR } from "../../bench/peers.mjs";
import { proem } from "../support/cli.js";
import { folder, put } from "../support/files.js";
import { startModel } from "../support/model.js";
import { wireText } from "../support/wire.js";
import { installPeers, runOpenClaw } from "./proxy-setup.js";

beforeAll(installPeers);

/** OpenClaw's tools that Proem has in another form, and those that only search its own list. */
const IN_PROEM = { automations: "cron", ls: "read", pdf: "read", view_image: "read" };
const PLUMBING = ["tool_call", "tool_describe", "tool_search"];

test("on a home from OpenClaw's own onboarding, all that its model gets is carried over or named", async () => {
  const [model, HOME] = [await startModel(), folder()];
  // These keep it on this machine, and in its scratch folders.
  const file = put(join(HOME, ".openclaw/openclaw.json"), {
    models: { catalogRefresh: { enabled: false }, providers: { anthropic: { baseUrl: model.url, models: [] } } },
    update: { checkOnStart: false },
    telemetry: { enabled: false },
    memory: { search: { provider: "none" } },
    logging: { file: join(folder(), "openclaw.log") },
  });
  const options = "--non-interactive --accept-risk --skip-health --no-install-daemon --auth-choice apiKey";
  await runOpenClaw(HOME, "onboard", ...options.split(" "), "--anthropic-api-key", "sk-ant-dummy-for-tests");
  expect(JSON.parse(readFileSync(file, "utf8")).models.providers.anthropic.baseUrl).toBe(model.url);
  const env = { HOME, PATH: `${join(PEERS_DIR, "openclaw/node_modules/.bin")}:/usr/bin:/bin` };
  expect(await proem(["run", "-m", "Hi."], { env })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("needs a key"),
  });
  expect(model.requests).toEqual([]);

  await runOpenClaw(HOME, "agent", "--local", "--session-key", "agent:main:main", "-m", "Hi.");
  const theirs = model.requests.find(({ body }) => body.tools);
  await proem(["run", "-m", "Hi."], { env: { ...env, ANTHROPIC_API_KEY: "dummy" } });
  const ours = model.requests.at(-1);
  const doctor = await proem(["doctor", "--json"], { env });
  const named = JSON.parse(doctor.stdout).findings.flatMap(({ names = [] }) => names);
  expect([doctor.code, named]).toEqual([1, expect.arrayContaining(["anthropic", "session-memory"])]);

  const skillsOf = (request) => wireText(request).match(/(?<=<name>)[^<]+/g);
  const toolsOf = ({ body }) => body.tools.map(({ name }) => name);
  const deferred = wireText(theirs).match(/(?<=^- )\w+(?= \([\w-]+\): )/gm);
  expect([skillsOf(ours).length > 15, deferred.includes("web_search")]).toEqual([true, true]);
  const accounted = [...skillsOf(ours), ...toolsOf(ours), ...named, ...PLUMBING];
  const given = [...skillsOf(theirs), ...toolsOf(theirs), ...deferred];
  expect(given.filter((name) => !accounted.includes(IN_PROEM[name] ?? name))).toEqual([]);
  for (const name of ["AGENTS", "SOUL", "IDENTITY", "USER", "BOOTSTRAP"]) {
    const text = readFileSync(join(HOME, `.openclaw/workspace/${name}.md`), "utf8").trim();
    expect(wireText(ours)).toContain(text);
  }
  model.close();
});
