// `proem proxy`, and the agents that tests put before it. Each is pointed there by its own base URL setting.
import { execFile, execFileSync } from "node:child_process";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { onTestFinished } from "vitest";
import { peerRoot } from "../../bench/peers.mjs";
import { proem } from "../support/cli.js";
import { folder } from "../support/files.js";
import { until } from "../support/server.js";
import { newHome, programOf } from "./harness-setup.js";
import { condaProgram } from "./programs.js";

// The proxy trusts a conversation only once it has seen enough of its replies to tell it from any other.
export const REPLIES = [
  "Seven sacks are left, going by the stock list. At the usual pace of two a day that lasts until the middle of the week, so I would hold back one for the starter and order more before the mill closes for its yearly cleaning.",
  "The next delivery is on Friday. That leaves a day with no rye at all, unless we bake smaller batches from tomorrow, or mix in some of the spelt, of which there is plenty on the top shelf.",
  "Make it spelt loaves and the usual rolls, with a single batch of rye for the standing orders. I would put a note in the window, so that nobody comes across town for a loaf that is not there.",
];

/** Starts the proxy for one test. `stop` gives its line for each request. */
export async function startProxy(upstream) {
  const run = proem(["proxy", "--upstream", upstream, "--port", "0"]);
  onTestFinished(() => void run.child.kill("SIGKILL"));
  const address = () => /http:\/\/127\.0\.0\.1:\d+(?=\D)/.exec(run.output.stderr)?.[0];
  await until(() => address() || run.child.exitCode !== null);
  if (run.child.exitCode !== null) throw new Error((await run).stderr);
  return {
    url: address(),
    async stop() {
      run.child.kill();
      const { stderr } = await run;
      return stderr.split("\n").filter((line) => /^\d\d:\d\d:\d\d /.test(line));
    },
  };
}

const node24 = () => condaProgram("node24", "nodejs=24", "node");

/** OpenClaw and pi, in the benchmark's versions. They need Node 24. */
export function installPeers() {
  const script = `(await import("${new URL("../../bench/peers.mjs", import.meta.url)}")).installPeers()`;
  const env = { ...globalThis.realEnvironment, PATH: `${dirname(node24())}:${globalThis.realEnvironment.PATH}` };
  execFileSync(node24(), ["--input-type=module", "--eval", script], { env, stdio: "inherit" });
}

async function printedBy(program, args, cwd, env) {
  const scratch = { TMPDIR: process.env.PROEM_TEST_ROOT, XDG_CACHE_HOME: process.env.XDG_CACHE_HOME };
  const PATH = `${dirname(node24())}:/usr/bin:/bin`;
  const done = promisify(execFile)(program, args, { cwd, env: { PATH, ...scratch, ...env }, timeout: 150_000 });
  done.child.stdin.end();
  return (await done).stdout;
}

const providerAt = (url, api, id) => ({
  api,
  baseUrl: api === "anthropic-messages" ? url : `${url}/v1`,
  apiKey: "dummy-key-for-tests",
  models: [{ id, name: id, contextWindow: 200_000, maxTokens: 16_000 }],
});

export function runOpenClaw(HOME, ...args) {
  const env = { HOME, OPENCLAW_NO_AUTO_UPDATE: "1", OPENCLAW_DISABLE_BONJOUR: "1", DO_NOT_TRACK: "1" };
  return printedBy(node24(), [join(peerRoot("openclaw"), "openclaw.mjs"), ...args], HOME, env);
}

// Each of these gives a function that runs the next turn of one conversation in a new process, and gives its output.

export function openclaw(url, workspace, { api, id }) {
  const HOME = folder({
    ".openclaw/openclaw.json": {
      models: { catalogRefresh: { enabled: false }, providers: { mock: providerAt(url, api, id) } },
      agents: { defaults: { workspace, skipBootstrap: true, model: { primary: `mock/${id}` } } },
      // The rest keeps it on this machine, and in its scratch folders.
      update: { checkOnStart: false },
      telemetry: { enabled: false },
      memory: { search: { provider: "none" } },
      skills: { allowBundled: ["none"] },
      logging: { file: join(folder(), "openclaw.log") },
    },
  });
  return (message) => runOpenClaw(HOME, "agent", "--local", "--session-key", "agent:main:main", "-m", message);
}

export function pi(url, workspace, { api, id }) {
  const HOME = folder({ ".pi/agent/models.json": { providers: { mock: providerAt(url, api, id) } } });
  const args = [join(peerRoot("pi"), "dist/bundle/cli.js"), "--offline", "--print", "--session-id", "main"];
  return (message) => printedBy(node24(), [...args, "--model", `mock/${id}`, "--", message], workspace, { HOME });
}

export function claude(url, workspace, { id }) {
  const env = newHome(url);
  let turns = 0;
  return (message) => {
    const args = ["--print", "--model", id, ...(turns++ ? ["--continue"] : []), message];
    return printedBy(programOf("claude"), args, workspace, env);
  };
}

export function codex(url, workspace, { id }) {
  const env = newHome(url);
  let turns = 0;
  return (message) => {
    const args = ["exec", ...(turns++ ? ["resume", "--last"] : []), "--skip-git-repo-check", "--model", id, message];
    return printedBy(programOf("codex"), args, workspace, env);
  };
}
