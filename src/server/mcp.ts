import { finished } from "node:stream/promises";
import { ProtocolError, ProtocolErrorCode, ResourceNotFoundError, type Server } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import type { Agent, ContextReport, Notice, ToolSpec, TurnFacts } from "../index.js";
import { type ToolSource, toolServer } from "../net/mcp.js";

/** A client has file and shell tools of its own, so by default it gets only what it cannot have otherwise. */
const USUAL_TOOLS = ["session_status", "memory_search", "memory_get", "skill_search"];
const SKILL_GET = "skill_get";
const PROMPT = { name: "system", description: "The agent's system prompt." };
const invalid = (message: string): Error => new ProtocolError(ProtocolErrorCode.InvalidParams, message);
const mimeType = "text/markdown";

interface McpOptions {
  facts: TurnFacts;
  formatContext(report: ContextReport): string;
  onNotice(notice: Notice): void;
}

interface Resource {
  name: string;
  uri: string;
  description: string;
  text(signal: AbortSignal): Promise<string>;
}

/** What one audience may have over MCP, from the files and the config as they are at one request. */
interface Offer {
  prompt: string;
  /** The tools that policy allows, and the facts of a prompt that speaks of them. */
  tools: ToolSpec[];
  facts: TurnFacts;
  /** Each is both a resource and a tool. Its text comes whole, unlike another tool's bounded result. */
  documents: Resource[];
}

async function currentOffer(agent: Agent, { facts: given, formatContext, onNotice }: McpOptions): Promise<Offer> {
  const tools = await agent.listTools({ ...given, tools: [...(given.tools ?? USUAL_TOOLS), SKILL_GET] });
  const names = tools.map(({ name }) => name).filter((name) => name !== SKILL_GET);
  const facts: TurnFacts = { ...given, harness: "embedded", tools: given.tools ?? names };
  const { text, audience, notices } = await agent.render(facts);
  notices.forEach(onNotice);
  const prompt = {
    name: "system_prompt",
    uri: "proem://prompt",
    description: "The agent's system prompt: its persona, rules, files and skills.",
    text: async () => text,
  };
  const report = {
    name: "context_report",
    uri: "proem://context",
    description: "Where the prompt's tokens go.",
    text: async () => formatContext(await agent.context(facts)),
  };
  // The report names the private files and gives their sizes.
  return { prompt: text, tools, facts, documents: audience === "owner" ? [prompt, report] : [prompt] };
}

/** The documents, and the skills that `skill_get` can load. */
async function resourcesIn(agent: Agent, { tools, facts, documents }: Offer): Promise<Resource[]> {
  if (!tools.some(({ name }) => name === SKILL_GET)) return documents;
  const skills = (await agent.skills(facts)).skills
    .filter(({ status }) => status === "listed" || status === "searchable")
    .map(({ name, description }) => ({
      name,
      uri: `proem://skills/${encodeURIComponent(name)}`,
      description,
      async text(signal: AbortSignal) {
        const call = { name: SKILL_GET, input: { name } };
        const result = await agent.callTool(call, { ...facts, tools: tools.map((tool) => tool.name), signal });
        if (result.failed) throw invalid(result.text);
        return result.text;
      },
    }));
  return [...documents, ...skills];
}

function mcpServer(agent: Agent, options: McpOptions): Server {
  const offer = (): Promise<Offer> => currentOffer(agent, options);
  const source: ToolSource = {
    async list() {
      const { documents, tools } = await offer();
      return [...documents.map((one) => ({ ...one, parameters: { type: "object", properties: {} } })), ...tools];
    },
    async call({ name, input }, signal) {
      const { documents, tools, facts } = await offer();
      const document = documents.find((one) => one.name === name);
      if (document) return { text: await document.text(signal), failed: false };
      return agent.callTool({ name, input }, { ...facts, tools: tools.map((tool) => tool.name), signal });
    },
  };
  const server = toolServer(source, { prompts: {}, resources: {} });
  server.setRequestHandler("prompts/list", () => ({ prompts: [PROMPT] }));
  server.setRequestHandler("prompts/get", async ({ params }) => {
    if (params.name !== PROMPT.name) throw invalid(`There is no prompt "${params.name}". Use "system".`);
    return { messages: [{ role: "user", content: { type: "text", text: (await offer()).prompt } }] };
  });

  server.setRequestHandler("resources/templates/list", () => ({ resourceTemplates: [] }));
  server.setRequestHandler("resources/list", async () => {
    const all = await resourcesIn(agent, await offer());
    return { resources: all.map(({ name, uri, description }) => ({ name, uri, description, mimeType })) };
  });
  server.setRequestHandler("resources/read", async ({ params: { uri } }, context) => {
    const resource = (await resourcesIn(agent, await offer())).find((one) => one.uri === uri);
    if (!resource) throw new ResourceNotFoundError(uri);
    return { contents: [{ uri, mimeType, text: await resource.text(context.mcpReq.signal) }] };
  });
  return server;
}

/** Serves MCP on standard input and output until the client leaves. */
export async function serveMcp(agent: Agent, options: McpOptions): Promise<void> {
  // An error in the options should stop the command, not each request.
  await currentOffer(agent, options);
  const served = serveStdio(() => mcpServer(agent, options));
  await finished(process.stdin, { writable: false }).catch(() => undefined);
  await served.close();
}
