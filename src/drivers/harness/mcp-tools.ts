import { randomBytes } from "node:crypto";
import { createMcpHandler } from "@modelcontextprotocol/server";
import { hasToken, listen } from "../../net/http.js";
import type { ToolSource } from "../../net/mcp.js";
import { toolServer } from "../../net/mcp.js";

export interface ToolEndpoint {
  url: string;
  headers: Record<string, string>;
}

/** Serves tools on a loopback port, to whoever has this one turn's token. */
export async function serveTools(source: ToolSource): Promise<ToolEndpoint & { close(): Promise<void> }> {
  const token = randomBytes(32).toString("hex");
  // A stream's keep-alives hold the connection while the owner thinks about an approval.
  const handler = createMcpHandler(() => toolServer(source), { responseMode: "sse" });
  const answer = async (request: Request): Promise<Response> =>
    hasToken(request, token) ? handler.fetch(request) : new Response(null, { status: 401 });
  const listener = await listen(answer, "127.0.0.1", 0);
  return {
    url: `${listener.url}/mcp`,
    headers: { Authorization: `Bearer ${token}` },
    async close() {
      await listener.close();
      await handler.close();
    },
  };
}
