import { Server, type ServerCapabilities } from "@modelcontextprotocol/server";
import { packageInfo } from "../disk/paths.js";

type ListedTool = { name: string; description: string; parameters: object };

export interface ToolSource {
  list(): Promise<ListedTool[]> | ListedTool[];
  call(
    call: { id: string; name: string; input: unknown },
    signal: AbortSignal,
  ): Promise<{ text: string; failed: boolean; files?: { mediaType: string; data: string; filename?: string }[] }>;
}

/** An MCP server for some tools. Proem checks the arguments itself, so that a model gets the same errors everywhere. */
export function toolServer(source: ToolSource, capabilities: ServerCapabilities = {}): Server {
  const server = new Server(packageInfo(), { capabilities: { tools: {}, ...capabilities } });
  server.setRequestHandler("tools/list", async () => ({
    tools: (await source.list()).map(({ name, description, parameters }) => ({
      name,
      description,
      inputSchema: { ...parameters, type: "object" as const },
    })),
  }));
  server.setRequestHandler("tools/call", async ({ params }, context) => {
    const call = { id: crypto.randomUUID(), name: params.name, input: params.arguments ?? {} };
    const { text, failed, files = [] } = await source.call(call, context.mcpReq.signal);
    const attached = files.map(({ mediaType: mimeType, data, filename = "file" }) =>
      mimeType.startsWith("image/")
        ? { type: "image" as const, mimeType, data }
        : {
            type: "resource" as const,
            resource: { uri: `proem://files/${encodeURIComponent(filename)}`, mimeType, blob: data },
          },
    );
    return { content: [{ type: "text", text }, ...attached], isError: failed };
  });
  return server;
}
