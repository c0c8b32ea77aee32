import { lines } from "../text/join.js";
import { word } from "../text/quote.js";
import type { Ledger, ToolChange, ToolSpec } from "./types.js";

/** How far the tools may change without a new head. Each allows all that those before it do. */
const FREEDOMS = ["none", "order", "removals", "additions", "all"] as const;
export type ToolFreedom = (typeof FREEDOMS)[number];

/** Every tool that the model has a definition of, and those of them that it has been told not to call. */
export function toolsIn({ head, items, carried }: Ledger): { declared: Map<string, ToolSpec>; withheld: Set<string> } {
  const declared = new Map(head?.tools.map((tool) => [tool.name, tool]));
  const withheld = new Set<string>();
  for (const item of [...items, ...carried]) {
    if (item.kind !== "update" || !item.tools) continue;
    const { added, removed, restored } = item.tools;
    for (const tool of added) declared.set(tool.name, tool);
    for (const name of [...restored, ...added.map(({ name }) => name)]) withheld.delete(name);
    for (const name of removed) withheld.add(name);
  }
  return { declared, withheld };
}

/** What a note must say to put these tools in force: nothing, a change, or that only a new head can. */
export function toolChange(
  ledger: Ledger,
  wanted: readonly ToolSpec[],
  freedom: ToolFreedom,
): ToolChange | "rebase" | undefined {
  const { declared, withheld } = toolsIn(ledger);
  const names = wanted.map(({ name }) => name);
  const added = wanted.filter((tool) => JSON.stringify(tool) !== JSON.stringify(declared.get(tool.name)));
  const removed = [...declared.keys()].filter((name) => !names.includes(name) && !withheld.has(name));
  const restored = wanted.filter((tool) => withheld.has(tool.name) && !added.includes(tool)).map(({ name }) => name);
  const needs: [ToolFreedom, unknown][] = [
    ["all", added.some(({ name }) => declared.has(name))],
    ["additions", added.length],
    ["removals", removed.length + restored.length + withheld.size],
    ["order", names.join() !== [...declared.keys()].join()],
  ];
  const [needed = "none"] = needs.find(([, applies]) => applies) ?? [];
  if (FREEDOMS.indexOf(needed) > FREEDOMS.indexOf(freedom)) return "rebase";
  return added.length + removed.length + restored.length ? { added, removed, restored } : undefined;
}

export function describeTools({ added, removed, restored }: ToolChange): string {
  const list = (names: string[]): string => names.map(word).join(", ");
  const usable = [...added.map(({ name }) => name), ...restored];
  return lines(
    removed.length && `You no longer have these tools. Do not call them: ${list(removed)}.`,
    usable.length && `You can now call these tools, as well as your others: ${list(usable)}.`,
  );
}
