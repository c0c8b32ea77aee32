import { delimiter, isAbsolute } from "node:path";
import { knownSecrets } from "../../config/known-secrets.js";
import { resolveSecret } from "../../config/secrets.js";
import type { Env } from "../../disk/paths.js";
import { KEY_VARIABLES } from "../../models/resolve.js";
import { listOf } from "../../skills/gates.js";
import { valueAt } from "../../text/values.js";
import type { ToolContext } from "../tool.js";

const LOOKS_SECRET = /API_?KEY|SECRET|PASSWORD|(^|_)(TOKEN|KEY)$/i;
const KEPT_IN_SANDBOX = /^(PATH|LANG|LC_\w+|TZ|TERM)$/;

/**
 * The variables that a command gets. Secrets are left out, except those that an eligible skill requires. A model
 * provider's key gets through only where `skills.entries` hands it over.
 */
export function commandEnvironment({ setup, skills }: ToolContext, sandboxed: boolean): Env {
  const eligible = skills.eligible.map(({ skill }) => skill);
  const required = new Set(eligible.flatMap(({ metadata }) => listOf(valueAt(metadata, ["requires", "env"]))));
  const secrets = knownSecrets(setup, KEY_VARIABLES);
  const inherited = Object.entries(setup.env).filter(([name, value = ""]) => {
    if (KEY_VARIABLES.includes(name) || secrets.some((secret) => value.includes(secret))) return false;
    return required.has(name) || (sandboxed ? KEPT_IN_SANDBOX.test(name) : !LOOKS_SECRET.test(name));
  });
  const env: Env = Object.fromEntries(inherited);
  for (const { key, metadata } of eligible) {
    const entry = setup.config.skills?.entries?.[key];
    Object.assign(env, entry?.env);
    if (entry?.apiKey && typeof metadata.primaryEnv === "string") {
      env[metadata.primaryEnv] = resolveSecret(entry.apiKey, `skills.entries.${key}.apiKey`, setup);
    }
  }
  // A relative entry would let a file in the workspace stand in for a program on the allowlist.
  return { ...env, PATH: (env.PATH ?? "/usr/bin:/bin").split(delimiter).filter(isAbsolute).join(delimiter) };
}
