import { join } from "node:path";
import { sha256 } from "../disk/hash.js";
import { param, type Tool } from "./tool.js";

export const memorySearch: Tool<{ query: string; maxResults?: number; minScore?: number }> = {
  name: "memory_search",
  description: "Search MEMORY.md and the notes in memory/ by keywords. Gives ranked passages with path and lines.",
  parameters: param.object(
    { query: param.string(), maxResults: param.number(), minScore: param.number("0 to 1") },
    "query",
  ),
  async run({ query, maxResults = 6, minScore = 0.1 }, { setup, privacy }) {
    const { memoryIndexFor } = await import("../workspace/memory-index.js");
    const index = memoryIndexFor(setup.workspace);
    const cacheFile = join(setup.stateDir, "memory-index", `${sha256(setup.workspace).slice(0, 16)}.bin`);
    index.restore(cacheFile);
    const { hits, notices } = index.search(query, maxResults > 0 ? Math.min(maxResults, 50) : 6, privacy.hides);
    await index.store(cacheFile);
    const found = hits
      .filter(({ score }) => score >= Math.min(minScore, 1))
      .map(({ path, from, to, text }) => `${path}#L${from}-L${to}\n${text}`);
    return [
      found.join("\n\n") || "No notes match. Try other words.",
      ...notices.map(({ message }) => `Not searched: ${message}`),
    ].join("\n\n");
  },
};
