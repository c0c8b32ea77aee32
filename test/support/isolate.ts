// Every test gets a scratch home and a clean environment, so that none can reach this machine's keys or settings.
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, afterEach, beforeEach } from "vitest";
import { settleRefusals } from "./refusals.js";

const KEPT = /^(PATH|LANG|CI|TMPDIR|VITEST.*|NODE_ENV|PROEM_LIVE_.*)$/;
// Live tests install programs, for which npm and micromamba need the real environment.
globalThis.realEnvironment ??= { ...process.env };
for (const name of Object.keys(process.env)) if (!KEPT.test(name)) delete process.env[name];

const root = realpathSync(mkdtempSync(join(tmpdir(), "proem-")));
process.env.PROEM_TEST_ROOT = root;
process.env.TZ = "UTC";
// The tests of a file share the command's compiled code, which would otherwise be made again in each new home.
process.env.XDG_CACHE_HOME = join(root, "cache");
const newHome = () => {
  process.env.HOME = mkdtempSync(join(root, "home-"));
};
newHome();
beforeEach(newHome);
afterEach(settleRefusals);
afterAll(settleRefusals);
afterAll(() => rmSync(root, { recursive: true, force: true }));
