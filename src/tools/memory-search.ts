import { join } from "node:path";
import { defineTool, param } from "./tool.js";

export const memorySearch = defineTool({
  name: "memory_search",
  description: "Search MEMORY.md and the notes in memory/ by keywords. Gives ranked passages with path and lines.",
  parameters: param.object(
    { query: param.string(), maxResults: param.number(), minScore: param.number("0 to 1") },
    "query",
  ),
  async run({ query, maxResults = 6, minScore = 0.1 }, { setup, privacy, quote }) {
    const { searchMemory } = await import("../workspace/memory-index.js");
    const { hits, notices } = await searchMemory(
      setup,
      query,
      maxResults > 0 ? Math.min(maxResults, 50) : 6,
      privacy.hides,
    );
    const shown = hits.filter(({ score }) => score >= Math.min(minScore, 1));
    for (const { path, text } of shown) quote(join(setup.workspace, path), text);
    const found = shown.map(({ path, from, to, text }) => `${path}#L${from}-L${to}\n${text}`);
    return [
      found.join("\n\n") || "No notes match. Try other words.",
      ...notices.map(({ message }) => `Not searched: ${message}`),
    ].join("\n\n");
  },
});
