import { HARNESS_NAMES } from "../config/harness-names.js";
import type { ExternalHarness } from "./harness/backend.js";
import type { Harness } from "./turn.js";

/** Each is loaded when it is first used. The bundler takes in every file that the pattern can name. */
export const loadHarness = async (name: string): Promise<ExternalHarness> =>
  (await import(`./programs/${name}.ts`)).harness;

export const HARNESSES: Record<string, () => Promise<Harness>> = {
  embedded: async () => (await import("./embedded.js")).embedded,
  ...Object.fromEntries(HARNESS_NAMES.map((name) => [name, async () => (await loadHarness(name)).run])),
};
