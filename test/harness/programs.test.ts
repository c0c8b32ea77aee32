import { existsSync, readFileSync } from "node:fs";
import { describe, expect, test, vi } from "vitest";
import { proem } from "../support/cli.js";
import { folder } from "../support/files.js";
import { HARNESSES, marks, withFakes } from "./fakes.js";

/** A process that nobody has reaped yet still takes signals. */
function isAlive(pid) {
  try {
    process.kill(pid, 0);
    return !existsSync("/proc") || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

const patiently = (check) => vi.waitFor(check, { timeout: 30_000 });
const pidsIn = (log) => log().flatMap(({ pids = [] }) => pids);

describe.each(HARNESSES)("%s", (harness) => {
  test("a missing program is named, with the way to install it", async () => {
    const { code, stderr } = await proem(["run", "--harness", harness, "-m", "Hi"], { env: { PATH: folder() } });
    expect(code).toBe(1);
    expect(stderr).toMatch(
      new RegExp(`^proem: .* no program "${harness}" on PATH. Install it with "npm install -g @.*\n$`),
    );
  });

  test("an old program is refused before it is sent anything", async () => {
    const { run, plan, log } = await withFakes();
    plan({ version: "0.9.1000" });
    await expect(run(harness)).rejects.toThrow(/is version 0.9.1000, and Proem needs .* or later/);
    expect(log()).toEqual([]);
  });

  test.each(["early", "late"])("a crash that comes %s leaves no process and loses no update", async (crash) => {
    const { run, plan, log, append } = await withFakes();
    await run(harness);
    append("USER.md", "MARK_EDIT");
    plan({ crash });
    await expect(run(harness)).rejects.toThrow(/exited with code 3 .*: Error: out of cheese\nThe session is intact/);
    expect(pidsIn(log)).toHaveLength(2);
    await patiently(() => expect(pidsIn(log).filter(isAlive)).toEqual([]));

    plan({});
    const { sent } = await run(harness);
    expect(sent.resumed).toBe(true);
    expect(marks([sent.input, sent.turn?.additionalContext.context_update_0001])).toEqual(["EDIT"]);
  });

  test("stopping a turn ends the program and all that it started", async () => {
    const { run, plan, log } = await withFakes();
    plan({ hang: "late" });
    const stop = new AbortController();
    const turn = expect(run(harness, { signal: stop.signal })).rejects.toThrow("Enough");
    await patiently(() => expect(pidsIn(log)).toHaveLength(2));
    stop.abort(new Error("Enough"));
    await turn;
    await patiently(() => expect(pidsIn(log).filter(isAlive)).toEqual([]));
  });
});
