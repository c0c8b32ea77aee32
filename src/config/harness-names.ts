/** The other agent programs that can run a turn. Each has a file of its name in runtimes/programs/. */
export const HARNESS_NAMES = ["codex", "claude", "gemini"] as const;

export type HarnessName = (typeof HARNESS_NAMES)[number];
