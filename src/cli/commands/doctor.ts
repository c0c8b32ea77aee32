import type { Command } from "commander";
import { doctorReport } from "../../inspect/doctor.js";
import { AgentCore } from "../../runtimes/core.js";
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
      const [where, facts] = splitOptions(options);
      // Opening an agent would throw on a bad config, which is a finding here.
      const core = new AgentCore(where);
      const report = await doctorReport(core, facts).finally(() => core.close());
      if (json) printJson(report);
      else printReport(formatDoctor(report));
      if (!report.ok) process.exitCode = 1;
    });
}
