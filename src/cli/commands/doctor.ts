import type { Command } from "commander";
import { doctor } from "../../index.js";
import { splitOptions, withHarnessOption, withPromptOptions } from "../options.js";
import { printJson, printReport } from "../output.js";
import type { ReportOptions } from "../report-command.js";
import { formatDoctor } from "../reports/doctor.js";

export function register(program: Command): void {
  withHarnessOption(withPromptOptions(program.command("doctor")))
    .summary("find what is meant for the model and does not reach it")
    .description(
      "Find everything that is meant for the model and does not reach it, each with its fix. It exits 1 if there is any. It needs no model and changes nothing.",
    )
    .option("--json", "print { ok, findings, heartbeat }")
    .action(async ({ json, ...options }: ReportOptions) => {
      const report = await doctor(...splitOptions(options));
      if (json) printJson(report);
      else printReport(formatDoctor(report));
      if (!report.ok) process.exitCode = 1;
    });
}
