// An MCP server for the tests: node mcp-server.mjs [DOWN]. It does not start while there is a file at DOWN.
import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { McpServer } from "@modelcontextprotocol/server";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

export function shop() {
  const server = new McpServer({ name: "shop", version: "1" });
  const text = (text) => ({ content: [{ type: "text", text }] });
  const inputSchema = z.object({ grain: z.string() });
  server.registerTool("stock", { description: "Counts sacks.", inputSchema }, ({ grain }) =>
    text(`7 sacks of ${grain}`),
  );
  server.registerTool("env", {}, () => text(Object.keys(process.env).join()));
  server.registerTool("photo", {}, () => ({
    content: [{ type: "image", mimeType: "image/png", data: "iVBORw0KGgo=" }],
  }));
  server.registerTool("shop.close", {}, () => ({ ...text("It is locked."), isError: true }));
  return server;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  if (existsSync(process.argv[2] ?? "")) {
    console.error("No database.");
    process.exit(1);
  }
  await shop().connect(new StdioServerTransport());
}
