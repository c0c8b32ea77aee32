import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { PEERS_DIR } from "./peers.mjs";
import { freePort, listening, TOKEN } from "./subjects.mjs";
import { cleanEnv, folder, put } from "./support.mjs";

const VERSION = "1.108.22";

/** Starts LiteLLM's proxy for one model at `upstream`, with no database and no logging. It needs Python 3. */
export async function startLiteLlm(upstream, model) {
  const root = join(PEERS_DIR, "litellm");
  if (!existsSync(join(root, "bin/litellm"))) {
    console.error(`Installing LiteLLM ${VERSION}.`);
    execFileSync("python3", ["-m", "venv", root]);
    execFileSync(join(root, "bin/pip"), ["install", "--quiet", `litellm[proxy]==${VERSION}`]);
  }
  const config = put(join(folder(), "config.yaml"), {
    model_list: [
      { model_name: model, litellm_params: { model: `anthropic/${model}`, api_base: upstream, api_key: "dummy" } },
    ],
    general_settings: { master_key: `sk-${TOKEN}` },
  });
  const port = await freePort();
  const env = cleanEnv({
    LITELLM_LOCAL_MODEL_COST_MAP: "True",
    LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS: "True",
    LITELLM_LOG: "ERROR",
  });
  const args = ["--config", config, "--host", "127.0.0.1", "--port", String(port), "--telemetry", "False"];
  return listening("LiteLLM", [join(root, "bin/litellm"), ...args], env, port, "/health/liveliness");
}
