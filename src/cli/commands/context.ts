import { chmod } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import { expandPath } from "../../disk/paths.js";
import { statOf } from "../../disk/stamps.js";
import { writeAtomically } from "../../disk/write.js";
import { loadSettings, logMap } from "../../index.js";
import { ProemError } from "../../text/notice.js";
import { ProemCommand, type PromptOptions, showReport } from "../options.js";
import { printResult } from "../output.js";
import { formatContext } from "../reports/context.js";

const VIEWS = {
  list: "Show each file's state and size, the cost of skills, tools and history, and how full the window is.",
  detail: "Show the same, and the cost of each section, skill, tool and message.",
  map: "Write one self-contained HTML page: a treemap of the request, its text, and a session's cache use.",
} as const;

/** The page holds private files, so by default it stays out of the workspace, which may be shared or committed. */
async function saveMap<Report extends { html: string }>(
  stateDir: string,
  make: () => Promise<Report>,
  out?: string,
): Promise<Omit<Report, "html"> & { path: string }> {
  const path = out ? expandPath(out, homedir()) : join(stateDir, "context-map.html");
  const existing = statOf(path);
  if (!/\.html?$/i.test(path) || (existing && !existing.isFile()))
    throw new ProemError("usage", `${path} cannot take the map. Give --out a file name that ends in .html.`);
  const { html, ...report } = await make();
  if (existing) await chmod(path, 0o600);
  await writeAtomically(path, html);
  return { path, ...report };
}

export const command = new ProemCommand("context").summary("show where the tokens of the next request go");

function addView(name: string, description: string): ProemCommand {
  const view = new ProemCommand(name).harnessOptions().description(description);
  command.addCommand(view, { isDefault: name === "list" });
  return view.option("-m, --message <text>", "the next message, to count it too");
}

for (const view of ["list", "detail"] as const) {
  addView(view, VIEWS[view])
    .option("--json", "print { totalTokens, groups, parts, files, notices, ... }")
    .action((options: PromptOptions) =>
      showReport(
        options,
        (agent, facts) => agent.context(facts),
        (report) => formatContext(report, view),
      ),
    );
}

addView("map", VIEWS.map)
  .argument("[log]", "a recording of the proxy, or any log that explain takes, to show in place of the workspace")
  .option("--out <file>", "the page (default: context-map.html in the state folder)")
  .option("--json", "print { path, totalTokens, groups, parts, ... }")
  .action(async (log: string | undefined, { out, ...options }: PromptOptions & { out?: string }) => {
    const pathOf = ({ path }: { path: string }): string => path;
    if (!log)
      return showReport(options, (agent, facts) => saveMap(agent.stateDir, () => agent.contextMap(facts), out), pathOf);
    if (options.session) throw new ProemError("usage", "Give a log or --session, not both.");
    const { stateDir } = await loadSettings({ config: {} });
    printResult(await saveMap(stateDir, () => logMap(log === "-" ? process.stdin : log), out), pathOf, options.json);
  });
