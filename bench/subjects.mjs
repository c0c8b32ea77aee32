// The programs that are measured, each driven as its users drive it. A subject is { turn, stop? }.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { peerRoot } from "./peers.mjs";
import { BIN, cleanEnv, node, put, until } from "./support.mjs";

export const TOKEN = "benchmark-token";

const option = (name, value) => (value ? [name, value] : []);
const modelId = ({ api, claude = "claude-sonnet-4-6", local = "local-model" }) =>
  api === "openai-completions" ? local : claude;

const providers = (setup, compat) => ({
  mock: {
    api: setup.api ?? "anthropic-messages",
    baseUrl: setup.model.url + (setup.api === "openai-completions" ? "/v1" : ""),
    apiKey: "dummy",
    models: [{ id: modelId(setup), name: "mock", contextWindow: 200_000, maxTokens: 16_000, compat }],
  },
});

/** One file serves both Proem and OpenClaw. It switches off whatever would leave the machine. */
export const configFor = (setup, port = 18_789) =>
  put(join(setup.env.HOME, ".openclaw/openclaw.json"), {
    update: { checkOnStart: false },
    telemetry: { enabled: false },
    discovery: { mdns: { mode: "off" } },
    logging: { file: join(setup.env.HOME, "openclaw.log") },
    gateway: {
      mode: "local",
      bind: "loopback",
      port,
      auth: { mode: "token", token: TOKEN },
      http: { endpoints: { chatCompletions: { enabled: true } } },
    },
    memory: { search: { provider: "none" } },
    plugins: { entries: { "memory-core": { config: { dreaming: { enabled: false } } } } },
    skills: { allowBundled: ["none"] },
    models: { catalogRefresh: { enabled: false }, providers: providers(setup) },
    agents: {
      defaults: {
        workspace: setup.workspace,
        skipBootstrap: true,
        model: { primary: `mock/${modelId(setup)}` },
        userTimezone: "Europe/Lisbon",
        heartbeat: { every: setup.heartbeatEvery ?? "720h", target: "none" },
        // OpenClaw has this by default on Anthropic's own address, which the loopback model does not have.
        params: { cacheRetention: setup.retention ?? "short" },
      },
    },
  });

const offline = ({ env }) => ({
  ...env,
  OPENCLAW_NO_AUTO_UPDATE: "1",
  OPENCLAW_DISABLE_BONJOUR: "1",
  DO_NOT_TRACK: "1",
});

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** Starts Proem's server or OpenClaw's gateway, and waits until it answers. */
export async function startServer(name, setup) {
  const port = await freePort();
  configFor(setup, port);
  const [args, health] =
    name === "proem"
      ? [[BIN, "serve", "--port", String(port)], "/health"]
      : [[join(peerRoot("openclaw"), "openclaw.mjs"), "gateway", "run"], "/readyz"];
  return listening(name, [process.execPath, ...args], { ...offline(setup), PROEM_TOKEN: TOKEN }, port, health);
}

/** Starts a program, and waits until it answers on `health`. */
export async function listening(name, [program, ...args], env, port, health) {
  const child = spawn(program, args, {
    env,
    stdio: ["ignore", "ignore", "pipe"],
    detached: true,
  });
  let complaints = "";
  child.stderr.on("data", (text) => {
    complaints = (complaints + text).slice(-2000);
  });
  const stop = () => {
    process.off("exit", stop);
    if (child.exitCode === null) process.kill(-child.pid, "SIGKILL");
  };
  process.once("exit", stop);
  const url = `http://127.0.0.1:${port}`;
  await until(`${name}'s server`, () => {
    if (child.exitCode !== null) throw new Error(`${name}'s server ended with code ${child.exitCode}.\n${complaints}`);
    return fetch(url + health, { headers: { authorization: `Bearer ${TOKEN}` } }).then(
      (response) => response.ok,
      () => false,
    );
  });
  return { url, pid: child.pid, stop };
}

export async function startProxy(upstream, env) {
  const port = await freePort();
  return listening(
    "proem",
    [process.execPath, BIN, "proxy", "--upstream", upstream.url, "--port", String(port)],
    cleanEnv(env),
    port,
    "/health",
  );
}

function proem(setup) {
  configFor(setup);
  return {
    turn: ({ message, channel, extra, heartbeat, args = [] }) =>
      node(
        [
          setup.bin ?? BIN,
          "run",
          ...(heartbeat ? ["--trigger", "heartbeat"] : ["-m", message]),
          ...option("--channel", channel),
          ...option("--extra-context", extra),
          ...args,
        ],
        { cwd: setup.workspace, env: setup.env },
      ),
  };
}

/** pi has no channels or heartbeats, so those are plain turns. Its best case is a model that takes later system messages. */
function pi(given) {
  const setup = { ...given, claude: "claude-opus-4-8" };
  const { workspace, env } = setup;
  put(join(env.HOME, ".pi/agent/models.json"), {
    providers: providers(setup, { supportsMidConvoSystemMessages: true }),
  });
  const present = (flag, name) => option(flag, existsSync(join(workspace, name)) && join(workspace, name));
  const args = [
    ...[
      join(peerRoot("pi"), "dist/bundle/cli.js"),
      "--offline",
      "--print",
      "--session-id",
      "main",
      "--model",
      `mock/${modelId(setup)}`,
    ],
    ...present("--skill", "skills"),
    ...["SOUL", "TOOLS", "IDENTITY", "USER", "MEMORY"].flatMap((name) =>
      present("--append-system-prompt", `${name}.md`),
    ),
  ];
  return {
    turn: ({ message, extra }) =>
      node([...args, ...option("--append-system-prompt", extra), "--", message], {
        cwd: workspace,
        env: { ...env, PI_CACHE_RETENTION: setup.retention },
      }),
  };
}

function openclawCommand(setup) {
  configFor(setup);
  const args = [join(peerRoot("openclaw"), "openclaw.mjs"), "agent", "--local", "--session-key", "agent:main:main"];
  return { turn: ({ message }) => node([...args, "-m", message], { cwd: setup.workspace, env: offline(setup) }) };
}

/** OpenClaw's best case is a gateway that stays up, given time for its skill watcher to see each edit. */
async function openclawGateway(setup) {
  const server = await startServer("openclaw", setup);
  const { GatewayClient } = await import(join(peerRoot("openclaw"), "dist/plugin-sdk/gateway-runtime.js"));
  const client = await new Promise((resolve) => {
    const scopes = ["operator.admin", "operator.read", "operator.write"];
    const opened = new GatewayClient({
      url: server.url.replace("http", "ws"),
      token: TOKEN,
      clientName: "cli",
      mode: "cli",
      role: "operator",
      scopes,
      onHelloOk: () => resolve(opened),
    });
    opened.start();
  });
  const settleMs = 1500;
  return {
    settleMs,
    async turn({ message, channel = "webchat", extra, heartbeat }) {
      await sleep(settleMs);
      if (heartbeat) {
        const before = setup.model.requests.length;
        await client.request("wake", { mode: "now", text: message });
        await until("a heartbeat", () => setup.model.requests.length > before);
        return sleep(settleMs);
      }
      const turn = {
        sessionKey: "agent:main:main",
        message,
        channel,
        extraSystemPrompt: extra,
        idempotencyKey: crypto.randomUUID(),
      };
      return client.request("agent", turn, { expectFinal: true, timeoutMs: 120_000 });
    },
    stop() {
      client.stop();
      server.stop();
    },
  };
}

/** `resident` lets a subject keep a process running between turns, where that suits it better. */
export function startSubject(name, { env, resident, ...setup }) {
  const start = { proem, pi, openclaw: resident ? openclawGateway : openclawCommand }[name];
  return start({ ...setup, env: cleanEnv(env) });
}
