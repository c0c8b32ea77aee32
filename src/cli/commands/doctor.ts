import { doctor } from "../../index.js";
import { ProemCommand, type PromptOptions, splitOptions } from "../options.js";
import { printResult } from "../output.js";
import { formatDoctor } from "../reports/doctor.js";

export const command = new ProemCommand("doctor")
  .harnessOptions()
  .summary("find what is meant for the model and does not reach it")
  .description(
    "Find everything that is meant for the model and does not reach it, each with its fix. It exits 1 if there is any. It needs no model and changes nothing.",
  )
  .option("--json", "print { ok, findings, heartbeat }")
  .action(async (options: PromptOptions) => {
    const report = await doctor(...splitOptions(options));
    printResult(report, formatDoctor, options.json);
    if (!report.ok) process.exitCode = 1;
  });
