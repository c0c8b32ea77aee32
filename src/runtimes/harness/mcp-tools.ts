import { randomBytes, randomUUID, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { createMcpHandler, Server, type ServerCapabilities } from "@modelcontextprotocol/server";
import type { ToolSpec } from "../../session/record.js";
import type { ToolResult } from "../../tools/call.js";
import { introduction } from "./backend.js";

export interface ToolSource {
  list(): Promise<ToolSpec[]> | ToolSpec[];
  call(call: { id: string; name: string; input: unknown }, signal: AbortSignal): Promise<ToolResult>;
}

/** An MCP server for some tools. Proem checks the arguments itself, so that a model gets the same errors everywhere. */
export function toolServer(source: ToolSource, capabilities: ServerCapabilities = {}): Server {
  const server = new Server(introduction(), { capabilities: { tools: {}, ...capabilities } });
  server.setRequestHandler("tools/list", async () => ({
    tools: (await source.list()).map(({ name, description, parameters }) => ({
      name,
      description,
      inputSchema: { ...parameters, type: "object" as const },
    })),
  }));
  server.setRequestHandler("tools/call", async ({ params }, context) => {
    const call = { id: randomUUID(), name: params.name, input: params.arguments ?? {} };
    const { text, failed } = await source.call(call, context.mcpReq.signal);
    return { content: [{ type: "text", text }], isError: failed };
  });
  return server;
}

export interface ToolEndpoint {
  url: string;
  headers: Record<string, string>;
}

/** Serves tools on a loopback port, to whoever has this one turn's token. */
export async function serveTools(source: ToolSource): Promise<ToolEndpoint & { close(): Promise<void> }> {
  const secret = Buffer.from(`Bearer ${randomBytes(32).toString("hex")}`);
  // A stream's keep-alives hold the connection while the owner thinks about an approval.
  const handler = createMcpHandler(() => toolServer(source), { responseMode: "sse" });
  const server = createServer(async (request, response) => {
    const given = Buffer.from(request.headers.authorization ?? "");
    if (given.length !== secret.length || !timingSafeEqual(given, secret)) return void response.writeHead(401).end();
    try {
      const { method } = request;
      const body = method === "POST" ? await buffer(request) : undefined;
      const headers = request.headers as Record<string, string>;
      const answer = await handler.fetch(new Request(url, { method, headers, body }));
      response.writeHead(answer.status, Object.fromEntries(answer.headers)).flushHeaders();
      await pipeline(Readable.from(answer.body ?? []), response);
    } catch {
      response.destroy();
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/mcp`;
  return {
    url,
    headers: { Authorization: secret.toString() },
    async close() {
      server.close().closeAllConnections();
      await handler.close();
    },
  };
}
