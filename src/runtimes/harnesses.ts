import type { Harness } from "./turn.js";

/** Each is loaded when it is first used. */
export const HARNESSES: Record<string, () => Promise<Harness>> = {
  embedded: async () => (await import("./embedded.js")).embedded,
};
