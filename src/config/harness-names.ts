/** The other agent programs that can run a turn. Each has a folder of its name in drivers/. */
export const HARNESS_NAMES = ["codex", "claude", "gemini"] as const;

export type HarnessName = (typeof HARNESS_NAMES)[number];
