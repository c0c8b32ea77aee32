import type { ToolSpec } from "../ledger/types.js";
import type { TurnFacts } from "../session/facts.js";
import { type Notice, ProemError } from "../text/notice.js";
import { word } from "../text/quote.js";
import { TOOLS } from "./index.js";
import type { AnyTool, OfferFacts } from "./tool.js";

export const specOf = ({ name, description, parameters }: ToolSpec): ToolSpec => ({ name, description, parameters });

const absentTool = (name: string): AnyTool => ({
  name,
  description: "",
  parameters: { type: "object" },
  absent: true,
  run: () => "",
});

/** Refuses to run a turn that was asked for a tool that does not exist. */
export function assertToolsExist(tools: readonly AnyTool[]): void {
  const absent = tools.find((tool) => tool.absent);
  if (absent) throw new ProemError("unknown-tool", `There is no tool "${absent.name}" to run. Check --tools.`);
}

/** The run's tools, always in one order. `notices` gets each refused one that was asked for by name or is the host's. */
export function chooseTools(
  hostTools: readonly AnyTool[],
  { tools: named, toolsWithin, user }: TurnFacts,
  offer: OfferFacts,
  refusal: (name: string) => string | undefined,
  notices: Notice[],
): AnyTool[] {
  const all = new Map([...TOOLS, ...hostTools].map((tool) => [tool.name, tool]));
  for (const name of named ?? []) {
    if (all.has(name)) continue;
    all.set(name, absentTool(name));
    const message = `There is no tool named ${word(name)}. The prompt takes it for one of the host's.`;
    notices.push({ level: "info", code: "tool-unknown", message, fix: "Check its spelling." });
  }
  // A user's tools are for the audience table to limit, so that the config can add to them.
  const suits = ({ name, group }: AnyTool): boolean =>
    !offer.product || Boolean(user || group) || /^(skill|memory)_/.test(name);
  return [...all.values()].filter((tool) => {
    if (!(named ? named.includes(tool.name) : suits(tool) && (tool.offered?.(offer) ?? true))) return false;
    if (toolsWithin && !toolsWithin.includes(tool.name)) return false;
    const reason = refusal(tool.name);
    if (reason && (named || hostTools.includes(tool)))
      notices.push({
        // A sub-agent has few tools by design.
        level: named || !offer.depth ? "warning" : "info",
        code: "tool-refused",
        message: `The tool ${tool.name} is left out: ${reason}.`,
        fix: named
          ? "Allow it in the config, or do not ask for it."
          : "Allow it in the config, or name the turn's tools.",
      });
    return !reason;
  });
}
