import { isRecord } from "../text/values.js";
import { defineTool, param, withAliases } from "./tool.js";

/** Takes OpenClaw's other forms of a job: `patch`, fields beside `action`, `payload.message` and `sessionTarget`. */
function adapt(input: Record<string, unknown>): Record<string, unknown> {
  if (input.runMode === "due") throw new Error("A job that is due fires by itself. To run it now, leave out runMode.");
  const job = input.job ?? input.patch ?? input;
  const named = withAliases(input, { jobId: ["id"] });
  if (!isRecord(job) || !isRecord(job.payload)) return { ...named, job };
  const isTurn = job.sessionTarget === "isolated" || (job.payload.message && !job.payload.text);
  const kind =
    job.sessionTarget === "current" ? "systemEvent" : (job.payload.kind ?? (isTurn ? "agentTurn" : undefined));
  return { ...named, job: { ...job, payload: { ...withAliases(job.payload, { text: ["message"] }), kind } } };
}

export const cron = defineTool({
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
          mode: param.oneOf("none", "announce"),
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
  adapt,
  run: async (input, context) => (await import("./cron-actions.js")).runCronAction(input, context),
});
