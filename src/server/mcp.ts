import { finished } from "node:stream/promises";
import { ProtocolError, ProtocolErrorCode, ResourceNotFoundError, type Server } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import type { Agent } from "../index.js";
import { toolServer } from "../net/mcp.js";
import type { McpOptions } from "./mcp-service.js";
import { McpService } from "./mcp-service.js";

const PROMPT = { name: "system", description: "The agent's system prompt." };
const invalid = (message: string): Error => new ProtocolError(ProtocolErrorCode.InvalidParams, message);
const mimeType = "text/markdown";
const skillUri = (name: string): string => `proem://skills/${encodeURIComponent(name)}`;

function mcpServer(service: McpService): Server {
  const server = toolServer(service, { prompts: {}, resources: {} });
  server.setRequestHandler("prompts/list", () => ({ prompts: [PROMPT] }));
  server.setRequestHandler("prompts/get", async ({ params }) => {
    if (params.name !== PROMPT.name) throw invalid(`There is no prompt "${params.name}". Use "system".`);
    return { messages: [{ role: "user", content: { type: "text", text: (await service.render()).text } }] };
  });

  server.setRequestHandler("resources/templates/list", () => ({ resourceTemplates: [] }));
  server.setRequestHandler("resources/list", async () => {
    const skills = (await service.skills()).map((skill) => ({ ...skill, uri: skillUri(skill.name) }));
    const all = [...(await service.documents()), ...skills];
    return { resources: all.map(({ name, uri, description }) => ({ name, uri, description, mimeType })) };
  });
  server.setRequestHandler("resources/read", async ({ params: { uri } }, context) => {
    const document = (await service.documents()).find((one) => one.uri === uri);
    const skill = (await service.skills()).find(({ name }) => skillUri(name) === uri);
    if (!document && !skill) throw new ResourceNotFoundError(uri);
    const call = { id: uri, name: document?.name ?? "skill_get", input: { name: skill?.name } };
    const { text, failed } = await service.call(call, context.mcpReq.signal);
    if (failed) throw invalid(text);
    return { contents: [{ uri, mimeType, text }] };
  });
  return server;
}

/** Serves MCP on standard input and output until the client leaves. */
export async function serveMcp(agent: Agent, options: McpOptions): Promise<void> {
  const service = new McpService(agent, options);
  // A fault in the options should stop the command, not each request.
  await service.render();
  const served = serveStdio(() => mcpServer(service));
  await finished(process.stdin, { writable: false }).catch(() => undefined);
  await served.close();
}
