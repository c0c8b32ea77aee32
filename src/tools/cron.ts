import { param, type Tool } from "./tool.js";

export interface JobInput {
  name?: string;
  schedule?: { kind?: "at" | "every" | "cron"; at?: string; everyMs?: number; expr?: string; tz?: string };
  payload?: { kind?: "systemEvent" | "agentTurn"; text?: string; message?: string };
  wakeMode?: "now" | "next-heartbeat";
  delivery?: { mode?: "none" | "announce" | "webhook"; channel?: string; to?: string };
  enabled?: boolean;
  deleteAfterRun?: boolean;
}

export interface CronInput {
  action: "status" | "list" | "get" | "add" | "update" | "remove" | "run" | "runs" | "wake";
  jobId?: string;
  job?: JobInput;
  text?: string;
  // OpenClaw's other names for these work too, and cost no tokens in the schema.
  id?: string;
  patch?: JobInput;
  mode?: string;
}

export const cron: Tool<CronInput> = {
  name: "cron",
  description:
    "Schedule reminders and recurring work. A systemEvent sends its text to this session when due. An agentTurn runs it in a fresh session. update takes the changed fields in job.",
  parameters: param.object(
    {
      action: param.oneOf("status", "list", "get", "add", "update", "remove", "run", "runs", "wake"),
      jobId: param.string(),
      job: param.object({
        name: param.string(),
        schedule: param.object({
          kind: param.oneOf("at", "every", "cron"),
          at: param.string("ISO time"),
          everyMs: param.number(),
          expr: param.string(),
          tz: param.string(),
        }),
        payload: param.object({ kind: param.oneOf("systemEvent", "agentTurn"), text: param.string() }),
        wakeMode: param.oneOf("now", "next-heartbeat"),
        delivery: param.object({
          mode: param.oneOf("none", "announce", "webhook"),
          channel: param.string(),
          to: param.string(),
        }),
        enabled: param.boolean(),
        deleteAfterRun: param.boolean(),
      }),
      text: param.string("For wake."),
    },
    "action",
  ),
  run: async (input, context) => (await import("./cron-actions.js")).runCronAction(input, context),
};
