import type { Harness } from "./turn.js";

/** Each is loaded when it is first used. */
export const HARNESSES: Record<string, () => Promise<Harness>> = {
  embedded: async () => (await import("./embedded.js")).embedded,
  codex: async () => (await import("./codex/codex.js")).codex,
  claude: async () => (await import("./cli-harness/claude.js")).claude,
  gemini: async () => (await import("./cli-harness/gemini.js")).gemini,
};
