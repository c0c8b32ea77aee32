import { spawnSync } from "node:child_process";
import { appendFileSync, cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { proem } from "../support/cli.js";
import { folder, put } from "../support/files.js";
import { markedWorkspace, marks } from "./fakes.js";

const snapshot = (workspace, args = [], env = {}) =>
  proem(["snapshot", "--workspace", workspace, ...args], { env: { PATH: folder(), ...env } });

test.each([[[]], [["--harness", "codex"]], [["--harness", "claude"]]])(
  "snapshot %j holds in another folder and time zone, and reports an edit",
  async (args) => {
    const workspace = markedWorkspace();
    expect(await snapshot(workspace, args)).toMatchObject({ code: 0, stdout: expect.stringContaining("written") });
    const moved = join(folder({ ".git/HEAD": "" }), "a name with spaces");
    cpSync(workspace, moved, { recursive: true });
    const elsewhere = { HOME: folder(), TZ: "Pacific/Kiritimati" };
    expect(await snapshot(moved, [...args, "--check"], elsewhere)).toMatchObject({ code: 0 });

    appendFileSync(join(moved, "USER.md"), "Sam likes tea.\n");
    const { code, stdout, stderr } = await snapshot(moved, [...args, "--check"]);
    expect([code, stderr]).toEqual([1, expect.stringContaining("2 snapshots changed")]);
    expect(stdout).toContain("\n+Sam likes tea.\n");
    expect(stdout).toMatch(/direct.md: changed, \d+ to \d+ tokens \(\+4\)/);
    expect(stdout).toMatch(/group.md: unchanged/);
  },
);

test("options choose one turn, and a file that is no snapshot is never replaced", async () => {
  const [workspace, out] = [markedWorkspace(), folder()];
  expect((await snapshot(workspace, ["--check"])).stderr).toMatch(/There is no snapshot at .*Write it with/);
  await snapshot(workspace, ["--sender", "guest", "--out", out]);
  expect(readdirSync(out)).toEqual(["guest.md"]);
  expect(marks(readFileSync(join(out, "guest.md"), "utf8"))).not.toContain("MEMORY");
  put(join(out, "heartbeat.md"), "My own notes");
  expect(await snapshot(workspace, ["--out", out])).toMatchObject({ code: 1 });
  expect(readFileSync(join(out, "heartbeat.md"), "utf8")).toBe("My own notes");
});

test("the script finds drift, and refreshes the pin only from a catalogue", () => {
  const fixtures = folder();
  cpSync("test/fixtures/agents/prompt-snapshots", fixtures, { recursive: true });
  const script = (args, env = {}) =>
    spawnSync(process.execPath, ["scripts/prompt-snapshots.mjs", ...args, "--fixtures", fixtures], {
      encoding: "utf8",
      env: { ...process.env, ...env },
    });
  const pin = () => JSON.parse(readFileSync(join(fixtures, "codex-pin.json"), "utf8"));
  const before = pin();
  expect(script(["sync-codex-model"]).status).toBe(0);
  expect(script(["sync-codex-model", "--catalog", put(join(folder(), "models.json"), { models: [] })]).status).toBe(1);
  expect(pin()).toEqual(before);

  const catalogue = (text) => ({ models: [{ slug: "gpt-5.5", model_messages: { instructions_template: text } }] });
  put(join(process.env.HOME, ".codex/models_cache.json"), catalogue("Not this"));
  script(["sync-codex-model"], { CODEX_HOME: folder({ "models_cache.json": catalogue("é") }) });
  expect(pin().prompt.bytes).toBe(2);
  expect(script(["check"])).toMatchObject({ status: 1, stdout: expect.stringMatching(/^\+Codex's own .* 2 bytes/m) });
});
