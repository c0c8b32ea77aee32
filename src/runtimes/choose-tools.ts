import type { ToolSpec } from "../session/record.js";
import type { Notice } from "../text/notice.js";
import { word } from "../text/quote.js";
import { TOOLS } from "../tools/index.js";
import type { AnyTool, OfferFacts } from "../tools/tool.js";
import type { AgentOptions, TurnFacts } from "./options.js";

export const specOf = ({ name, description, parameters }: ToolSpec): ToolSpec => ({ name, description, parameters });

/** A name that the caller gave for a tool that Proem does not have. A preview can speak of it, but no turn can run it. */
const absentTool = (name: string): AnyTool => ({
  name,
  description: "",
  parameters: { type: "object" },
  run: () => "",
});

export const isAbsent = ({ description }: ToolSpec): boolean => !description;

/** The run's tools, always in one order. `notices` gets each one that was asked for by name and refused. */
export function chooseTools(
  options: AgentOptions,
  { tools: named, toolsWithin }: TurnFacts,
  offer: OfferFacts,
  refusal: (name: string) => string | undefined,
  notices: Notice[] = [],
): AnyTool[] {
  const all = new Map([...TOOLS, ...(options.tools ?? [])].map((tool) => [tool.name, tool]));
  for (const name of named ?? []) {
    if (all.has(name)) continue;
    all.set(name, absentTool(name));
    const message = `There is no tool named ${word(name)}. The prompt takes it for one of the host's.`;
    notices.push({ level: "info", code: "tool-unknown", message, fix: "Check its spelling." });
  }
  return [...all.values()].filter((tool) => {
    if (!(named ? named.includes(tool.name) : (tool.offered?.(offer) ?? true))) return false;
    if (toolsWithin && !toolsWithin.includes(tool.name)) return false;
    const reason = refusal(tool.name);
    if (reason && named)
      notices.push({
        level: "warning",
        code: "tool-refused",
        message: `The tool ${tool.name} is left out: ${reason}.`,
        fix: "Allow it in the config, or do not ask for it.",
      });
    return !reason;
  });
}
