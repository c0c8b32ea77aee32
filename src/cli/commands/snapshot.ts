import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { expandPath } from "../../disk/paths.js";
import { decodeText } from "../../disk/read.js";
import { statOf } from "../../disk/stamps.js";
import { writeAtomically } from "../../disk/write.js";
import type { Agent, TurnFacts } from "../../index.js";
import { countTokens } from "../../index.js";
import { ProemError, plural } from "../../text/notice.js";
import { ProemCommand, type PromptOptions, withAgent } from "../options.js";
import { print, printNoticeOnce } from "../output.js";
import { SNAPSHOT_TURNS, snapshotDiff, snapshotPage } from "../snapshot-page.js";

/** Hidden, because file tools keep hidden folders from groups and guests, and a snapshot repeats private files. */
const FOLDER = ".proem-snapshots";
const TITLE = "# Prompt snapshot: ";

/** The usual turns, or the one that the options describe. */
function turnsFor(facts: TurnFacts): [string, TurnFacts][] {
  const { channel, chat, sender, trigger, mode, delivery } = facts;
  const own = [channel, chat, sender, trigger, mode, delivery].filter(Boolean).join("-");
  return own ? [[own.replace(/[^\w-]/g, "_"), facts]] : Object.entries(SNAPSHOT_TURNS);
}

async function pagesFor(agent: Agent, facts: TurnFacts): Promise<{ name: string; page: string }[]> {
  const pages = [];
  for (const [turn, request] of turnsFor(facts)) {
    const { layers, tools, notices } = await agent.snapshot({ ...request, ...facts });
    for (const notice of notices) if (notice.level !== "info") printNoticeOnce(notice);
    const name = [facts.harness, turn].filter(Boolean).join("-");
    const specs = { name: "Tools", text: tools.map((tool) => JSON.stringify(tool)).join("\n") };
    pages.push({ name: `${name}.md`, page: snapshotPage(TITLE.slice(2) + name, [...layers, specs]) });
  }
  return pages;
}

async function snapshot(agent: Agent, facts: TurnFacts, check?: boolean, out?: string): Promise<void> {
  if (facts.session) throw new ProemError("usage", "A snapshot is of a new session. Leave out --session.");
  const folder = out ? expandPath(out, homedir()) : join(agent.workspace, FOLDER);
  const files = (await pagesFor(agent, facts)).map(({ name, page }) => {
    const path = join(folder, name);
    const stored = statOf(path) && decodeText(readFileSync(path));
    if (check && stored === undefined)
      throw new ProemError("no-snapshot", `There is no snapshot at ${path}. Write it with "proem snapshot".`);
    if (stored && !stored.startsWith(TITLE))
      throw new ProemError("no-snapshot", `${path} is not a snapshot. Choose another folder with --out.`);
    return { name, page, path, stored };
  });

  for (const { name, page, path, stored } of files) {
    const before = await countTokens(stored ?? page);
    const after = await countTokens(page);
    const change = `${before} to ${after} tokens (${after < before ? "" : "+"}${after - before})`;
    if (stored === page) print(`${path}: unchanged, ${after} tokens`);
    else if (check) print(`${snapshotDiff(name, stored ?? "", page)}${path}: changed, ${change}\n`);
    else {
      await writeAtomically(path, page);
      print(`${path}: written, ${stored ? change : `${after} tokens`}`);
    }
  }
  const drifted = files.filter(({ stored, page }) => stored !== page).length;
  if (check && drifted)
    throw new ProemError("drift", `${plural(drifted, "snapshot")} changed. Run "proem snapshot" to accept the change.`);
}

export const command = new ProemCommand("snapshot")
  .harnessOptions()
  .summary("save the prompt, or check it against the saved one")
  .description("Save what the model gets in a direct chat, in a group and on a heartbeat. It needs no key or model.")
  .option("--check", "write nothing; print what changed, and exit 1 if anything did")
  .option("--out <dir>", `the folder (default: ${FOLDER} in the workspace)`)
  .examples("proem snapshot", "proem snapshot --check", "proem snapshot --harness codex --model openai/gpt-5.5")
  .action(({ check, out, ...options }: PromptOptions & { check?: boolean; out?: string }) =>
    withAgent(options, (agent, facts) => snapshot(agent, facts, check, out)),
  );
