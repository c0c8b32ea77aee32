import { doctor } from "../../index.js";
import { ProemCommand, type PromptOptions, sayWhichWorkspace, splitOptions } from "../options.js";
import { printResult } from "../output.js";
import { formatDoctor } from "../reports/doctor.js";

export const command = new ProemCommand("doctor")
  .harnessOptions()
  .summary("find what is meant for the model and does not reach it")
  .description(
    "Find everything that is meant for the model and does not reach it, each with its fix. It exits 1 if there is any. It changes nothing, and needs no model without --live.",
  )
  .option("--live", "also send three small requests to the model, to see whether it caches; this costs a little")
  .option("--json", "print { ok, findings, advice, misses, heartbeat, live }")
  .action(async (options: PromptOptions) => {
    const report = await doctor(...splitOptions(options));
    if (report.workspace) sayWhichWorkspace(report.workspace, options);
    printResult(report, formatDoctor, options.json);
    if (!report.ok) process.exitCode = 1;
  });
