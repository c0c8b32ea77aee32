import type { HarnessName } from "../config/harness-names.js";
import type { Driver } from "../turn/turn.js";

/** Each driver is loaded when it is first used. */
export const DRIVERS: Record<"embedded" | HarnessName, () => Promise<{ driver: Driver }>> = {
  embedded: () => import("./builtin/driver.js"),
  codex: () => import("./codex/driver.js"),
  claude: () => import("./claude/driver.js"),
  gemini: () => import("./gemini/driver.js"),
};
