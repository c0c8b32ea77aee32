import { cron } from "./cron.js";
import { edit } from "./edit.js";
import { exec } from "./exec.js";
import { gateway } from "./gateway.js";
import { memoryGet } from "./memory-get.js";
import { memorySave } from "./memory-save.js";
import { memorySearch } from "./memory-search.js";
import { message } from "./message.js";
import { processTool } from "./process.js";
import { read } from "./read.js";
import { sessionStatus } from "./session-status.js";
import { sessionsList } from "./sessions-list.js";
import { sessionsSpawn } from "./sessions-spawn.js";
import { skillGet } from "./skill-get.js";
import { skillSearch } from "./skill-search.js";
import { subagents } from "./subagents.js";
import type { AnyTool } from "./tool.js";
import { updatePlan } from "./update-plan.js";
import { write } from "./write.js";

/** Every built-in tool, in the order in which the model sees them. Each loads its heavy parts when it first runs. */
export const TOOLS: readonly AnyTool[] = [
  read,
  write,
  edit,
  exec,
  processTool,
  cron,
  sessionsSpawn,
  sessionsList,
  subagents,
  sessionStatus,
  memorySearch,
  memoryGet,
  memorySave,
  gateway,
  skillSearch,
  skillGet,
  updatePlan,
  message,
];
