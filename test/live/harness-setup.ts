import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { proem } from "../support/cli.js";
import { folder, put, skillFile } from "../support/files.js";

const PINNED = { "@openai/codex": "0.177.4", "@anthropic-ai/claude-code": "2.1.358", "@google/gemini-cli": "0.72.0" };
const INSTALLED = fileURLToPath(new URL("../../.cache/harnesses", import.meta.url));
export const programOf = (name) => join(INSTALLED, "node_modules/.bin", name);

export function installHarnesses() {
  const present = ([name, version]) => {
    const file = join(INSTALLED, "node_modules", name, "package.json");
    return existsSync(file) && JSON.parse(readFileSync(file, "utf8")).version === version;
  };
  if (Object.entries(PINNED).every(present)) return;
  put(join(INSTALLED, "package.json"), { private: true, dependencies: PINNED });
  const options = { cwd: INSTALLED, env: globalThis.realEnvironment, stdio: "inherit" };
  execFileSync("npm", ["install", "--prefix", INSTALLED, "--no-audit", "--no-fund"], options);
}

const CODEX_OFFLINE =
  `plugins remote_plugin apps api_key_model_discovery daemon_auto_start daemon_updates in_app_updates
  skill_mcp_dependency_install unbounded_connection_retries`.split(/\s+/);

const codexConfig = (url, more) => `${more}
model_provider = "mock"
check_for_update_on_startup = false
web_search = "disabled"
analytics.enabled = false
feedback.enabled = false
otel = { exporter = "none", trace_exporter = "none", metrics_exporter = "none" }
${CODEX_OFFLINE.map((name) => `features.${name} = false`).join("\n")}
model_providers.mock = { name = "mock", base_url = "${url}/v1", wire_api = "responses", env_key = "MOCK_KEY" }
`;

const GEMINI_SETTINGS = {
  security: { auth: { selectedType: "gemini-api-key" } },
  privacy: { usageStatisticsEnabled: false },
  telemetry: { enabled: false },
  general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
};

const QUIET = [
  "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
  "DISABLE_TELEMETRY",
  "DISABLE_AUTOUPDATER",
  "DISABLE_ERROR_REPORTING",
];

/** The environment of a new home, in which all three programs are signed in to `url`. */
export const newHome = (url, { codex = "", gemini = {} } = {}) => ({
  HOME: folder({
    ".codex/config.toml": codexConfig(url, codex),
    ".gemini/settings.json": { ...GEMINI_SETTINGS, ...gemini },
  }),
  PATH: `${dirname(process.execPath)}:/usr/bin:/bin`,
  MOCK_KEY: "dummy-key-for-tests",
  ANTHROPIC_BASE_URL: url,
  ANTHROPIC_API_KEY: "dummy-key-for-tests",
  GOOGLE_GEMINI_BASE_URL: url,
  GEMINI_API_KEY: "dummy-key-for-tests",
  ...Object.fromEntries(QUIET.map((name) => [name, "1"])),
});

const NAMES = ["AGENTS", "SOUL", "IDENTITY", "USER", "TOOLS", "BOOTSTRAP", "MEMORY", "HEARTBEAT"];

/** A user with all three programs signed in to the loopback model, and a workspace with a marker in each file. */
export function newUser(model, { harness, modelId, config = {}, codex = "", gemini = {} }) {
  model.requests.length = model.script.length = 0;
  const filler = (name) => Array.from({ length: 12 }, (_, i) => `Note ${i} of the ${name} file.`).join("\n");
  const workspace = folder({
    ...Object.fromEntries(NAMES.map((name) => [`${name}.md`, `MARK_${name}\n${filler(name)}\n`])),
    "memory/boat.md": "The boat is called MARK_NOTE.",
    ".agents/skills/knots/SKILL.md": skillFile("knots", "Ties knots. MARK_SKILL"),
  });
  const harnesses = Object.fromEntries(
    ["codex", "claude", "gemini"].map((name) => [name, { command: programOf(name), model: modelId }]),
  );
  const env = newHome(model.url, { codex, gemini });
  const home = env.HOME;
  put(join(home, ".proem/proem.json"), { agents: { defaults: { workspace, harness } }, harnesses, ...config });
  const cli = (...args) => proem(args, { env });
  /** One turn in a new process. It gives the result and the last request that the program sent. */
  async function run(...args) {
    const { code, stdout, stderr } = await cli("run", "--json", ...args);
    if (code !== 0) throw new Error(stderr);
    return { ...JSON.parse(stdout), request: model.requests.at(-1) };
  }
  return { workspace, home, env, cli, run };
}

/** Gives Gemini CLI the summaries that it asks for without streaming, so that they take no scripted answer. */
export async function startGeminiSummariser(model) {
  const content = { role: "model", parts: [{ text: "<state_snapshot>So far, so good.</state_snapshot>" }] };
  const server = createServer((request, response) => {
    request.resume().on("end", () => {
      if (request.url.includes("stream")) return response.writeHead(307, { location: model.url + request.url }).end();
      response.writeHead(200, { "content-type": "application/json" });
      response.end(JSON.stringify({ candidates: [{ content, finishReason: "STOP" }], totalTokens: 100 }));
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { url: `http://127.0.0.1:${server.address().port}`, close: () => server.close().closeAllConnections() };
}
