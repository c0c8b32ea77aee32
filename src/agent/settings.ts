import { join } from "node:path";
import { agentIds } from "../config/agents.js";
import type { Secret } from "../config/schema/index.js";
import { resolveSecret } from "../config/secrets.js";
import type { Setup, SetupOptions } from "../config/setup.js";
import { loadSetup } from "../config/setup.js";
import type { Store } from "../store/store.js";

/** A loaded config, for a program that serves several agents from it. */
export interface Settings extends Pick<Setup, "config" | "stateDir" | "env" | "notices"> {
  /** The agent that the options name, or else the default one. */
  agentId: string;
  agentIds: string[];
  /** The value of a secret in the config. `key` names it in an error. */
  secret(secret: Secret | undefined, key: string): string | undefined;
  /** The store that an agent uses when it is given none. The caller closes it. */
  openStore(): Promise<Store>;
}

export async function defaultStore(setup: Setup): Promise<Store> {
  const url =
    setup.env.PROEM_POSTGRES_URL || resolveSecret(setup.config.storage?.postgresUrl, "storage.postgresUrl", setup);
  if (url) return (await import("../store/postgres-store.js")).postgresStore(url);
  return { ...(await import("../store/file-store.js")).fileStore(join(setup.stateDir, "sessions")), shared: true };
}

export async function loadSettings(options: SetupOptions = {}): Promise<Settings> {
  const setup = await loadSetup(options);
  const { config, stateDir, env, notices, agentId } = setup;
  return {
    config,
    stateDir,
    env,
    notices,
    agentId,
    agentIds: agentIds(config),
    secret: (secret, key) => resolveSecret(secret, key, setup),
    openStore: () => defaultStore(setup),
  };
}
