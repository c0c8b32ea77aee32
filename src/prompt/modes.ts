import type { PromptMode } from "./facts.js";

const NOT_IN_MINIMAL = new Set([
  "memory_recall",
  "self_update",
  "model_aliases",
  "user_identity",
  "output_directives",
  "messaging",
  "silent_replies",
  "heartbeats",
]);

/** Whether each mode has the section with an id. */
export const IN_MODE: Record<PromptMode, (id: string) => boolean> = {
  full: () => true,
  minimal: (id) => !NOT_IN_MINIMAL.has(id),
  none: (id) => id === "identity",
};
