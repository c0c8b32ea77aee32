import { join } from "node:path";
import type { MemoryHit } from "../search/passages.js";
import type { Notice } from "../text/notice.js";
import type { FileAccess } from "./tool.js";
import { defineTool, param } from "./tool.js";

/** Searches a user's own files, and for anyone else, what they may have of the workspace's memory. */
export async function searchMemoryOf(
  { setup, privacy, user }: FileAccess,
  query: string,
  limit: number,
): Promise<{ hits: MemoryHit[]; notices: Notice[] }> {
  if (!user) return (await import("../workspace/memory-index.js")).searchMemory(setup, query, limit, privacy.hides);
  const { searchTexts } = await import("../search/passages.js");
  return { hits: searchTexts(await user.readFiles(), query, limit), notices: [] };
}

export const memorySearch = defineTool({
  name: "memory_search",
  description: "Search MEMORY.md and the notes in memory/ by keywords. Gives ranked passages with path and lines.",
  parameters: param.object(
    { query: param.string(), maxResults: param.number(), minScore: param.number("0 to 1") },
    "query",
  ),
  ownText: true,
  async run({ query, maxResults = 6, minScore = 0.1 }, context) {
    const { setup, user, quote } = context;
    const { hits, notices } = await searchMemoryOf(context, query, maxResults > 0 ? Math.min(maxResults, 50) : 6);
    const shown = hits.filter(({ score }) => score >= Math.min(minScore, 1));
    for (const { path, text } of shown) quote(user ? path : join(setup.workspace, path), text);
    const found = shown.map(({ path, from, to, text }) => `${path}#L${from}-L${to}\n${text}`);
    return [
      found.join("\n\n") || "No notes match. Try other words.",
      ...notices.map(({ message }) => `Not searched: ${message}`),
    ].join("\n\n");
  },
});
