import { delimiter, isAbsolute } from "node:path";
import { resolveSecret } from "../../config/secrets.js";
import { configVariables } from "../../config/variables.js";
import type { Env } from "../../disk/paths.js";
import { KEY_VARIABLES } from "../../models/providers.js";
import { messageOf } from "../../text/notice.js";
import { stringsIn, valueAt } from "../../text/values.js";
import { looksSecret, ownSecrets } from "../secrets.js";
import type { CallContext } from "../tool.js";

const KEPT_IN_SANDBOX = /^(PATH|LANG|LC_\w+|TZ|TERM)$/;

/** What `skills.entries` hands to commands. A key that cannot be had must not stop commands that do not need it. */
function skillVariables({ setup, skills, notice }: CallContext): Env {
  const env: Env = {};
  for (const { key, metadata } of skills.eligible.map(({ skill }) => skill)) {
    const entry = setup.config.skills?.entries?.[key];
    Object.assign(env, entry?.env);
    if (!entry?.apiKey || typeof metadata.primaryEnv !== "string") continue;
    try {
      env[metadata.primaryEnv] = resolveSecret(entry.apiKey, `skills.entries.${key}.apiKey`, setup);
    } catch (error) {
      notice({ level: "warning", code: "bad-secret", message: messageOf(error) });
    }
  }
  return env;
}

/**
 * The variables that a command gets. Secrets and all that `.env` files hold are left out, except what an eligible skill
 * requires. A provider's key gets through, and any secret gets into the sandbox, only by way of `skills.entries`.
 */
export function commandEnvironment(context: CallContext, sandboxed: boolean): Env {
  const { setup, skills } = context;
  const required = new Set(
    skills.eligible.flatMap(({ skill }) => stringsIn(valueAt(skill.metadata, ["requires", "env"]))),
  );
  const meant: Env = { ...configVariables(setup.config), ...(setup.options.env ?? process.env) };
  const secrets = ownSecrets(setup);
  const inherited = Object.entries({ ...setup.env, ...meant }).filter(([name, value = ""]) => {
    if (KEY_VARIABLES.includes(name) || secrets.some((secret) => value.includes(secret))) return false;
    if (sandboxed) return KEPT_IN_SANDBOX.test(name);
    return required.has(name) || (Object.hasOwn(meant, name) && !looksSecret(name, value));
  });
  const env: Env = { ...Object.fromEntries(inherited), ...skillVariables(context) };
  // A relative entry would let a file in the workspace stand in for a program on the allowlist.
  return { ...env, PATH: (env.PATH ?? "").split(delimiter).filter(isAbsolute).join(delimiter) || "/usr/bin:/bin" };
}
