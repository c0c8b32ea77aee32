import { resolveSecret } from "./secrets.js";
import type { Setup } from "./setup.js";

/** Shorter values, such as a local server's "dummy", would match ordinary words. */
const MIN_LENGTH = 8;

/** The values of Proem's own secrets: those in the named variables, and those that the config holds or points to. */
export function knownSecrets(setup: Setup, variables: readonly string[]): string[] {
  const { models, storage, serve, commands } = setup.config;
  const providers = Object.values(models?.providers ?? {});
  const configured = [
    ...providers.map(({ apiKey }) => apiKey),
    storage?.postgresUrl,
    serve?.webhook?.token,
    commands?.ownerDisplaySecret,
  ].map((secret) => {
    try {
      return resolveSecret(secret, "", setup);
    } catch {
      return undefined;
    }
  });
  const values = [...configured, ...[...variables, "PROEM_TOKEN", "PROEM_POSTGRES_URL"].map((name) => setup.env[name])];
  return values.filter((value): value is string => value !== undefined && value.length >= MIN_LENGTH);
}
