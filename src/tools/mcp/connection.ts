import {
  Client,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  type Transport,
} from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import type { McpServerConfig } from "../../config/schema/index.js";
import { resolveSecret } from "../../config/secrets.js";
import type { Setup } from "../../config/setup.js";
import { expandPath, packageInfo } from "../../disk/paths.js";
import type { ToolSpec } from "../../ledger/types.js";
import { type Part, readContent } from "../../session/attachments.js";
import { unlessAborted } from "../../text/abort.js";
import { messageOf } from "../../text/notice.js";
import { FailedRun } from "../call.js";

const CONNECT_TIMEOUT_MS = 30_000;
/** Proem passes a result on as text, so it has no need to check one against the server's output schema. */
const ANY_OUTPUT = { getValidator: () => (data: unknown) => ({ valid: true, data, errorMessage: undefined }) };

type ResultPart = Awaited<ReturnType<Client["callTool"]>>["content"][number];

/** The call has had its effect, so a file that no model takes must not make it look failed. */
function filePart(mediaType: string, data: string): Part {
  const file = { type: "file", mediaType, data } as const;
  try {
    readContent([file]);
    return file;
  } catch (error) {
    return { type: "text", text: `[A file of type ${mediaType} is left out. ${messageOf(error)}]` };
  }
}

function partOf(part: ResultPart): Part {
  if (part.type === "text") return { type: "text", text: part.text };
  if (part.type === "resource_link") return { type: "text", text: `${part.name}: ${part.uri}` };
  if (part.type !== "resource") return filePart(part.mimeType, part.data);
  const { resource } = part;
  if ("text" in resource) return { type: "text", text: resource.text };
  return filePart(resource.mimeType ?? "", resource.blob);
}

/** One MCP server. It is connected on first use, and again after it has gone. */
export class McpConnection {
  readonly #name: string;
  readonly #config: McpServerConfig;
  readonly #setup: Setup;
  #client: Promise<Client> | undefined;
  /** The end of what its program wrote to standard error, which is where it says why it stopped. */
  #complaint = "";

  constructor(name: string, config: McpServerConfig, setup: Setup) {
    [this.#name, this.#config, this.#setup] = [name, config, setup];
  }

  #values(field: "env" | "headers"): Record<string, string> {
    const entries = Object.entries(this.#config[field] ?? {}).map(([name, value]) => [
      name,
      resolveSecret(
        typeof value === "object" ? value : String(value),
        `mcp.servers.${this.#name}.${field}.${name}`,
        this.#setup,
      ) ?? "",
    ]);
    return Object.fromEntries(entries);
  }

  #transport(): Transport {
    const { command, args, cwd, url, transport } = this.#config;
    const { home, workspace, configDir, env } = this.#setup;
    if (command) {
      const stdio = new StdioClientTransport({
        command,
        args,
        cwd: cwd ? expandPath(cwd, home, configDir) : workspace,
        env: { HOME: home, ...(env.PATH && { PATH: env.PATH }), ...this.#values("env") },
        stderr: "pipe",
      });
      stdio.stderr?.on("data", (bytes) => {
        this.#complaint = (this.#complaint + bytes).slice(-300);
      });
      return stdio;
    }
    const address = URL.parse(url ?? "");
    if (!address) throw new Error("it has neither a command nor a valid url");
    const Http = transport === "sse" ? SSEClientTransport : StreamableHTTPClientTransport;
    return new Http(address, { requestInit: { headers: this.#values("headers") } });
  }

  #connected(): Promise<Client> {
    if (this.#client) return this.#client;
    const client = new Client(packageInfo(), { jsonSchemaValidator: ANY_OUTPUT as never });
    this.#complaint = "";
    const connecting = (async () => {
      const signal = AbortSignal.timeout(this.#config.connectionTimeoutMs ?? CONNECT_TIMEOUT_MS);
      await unlessAborted(client.connect(this.#transport()), signal).catch(async (error) => {
        await client.close();
        throw error;
      });
      return client;
    })();
    const forget = (): void => {
      if (this.#client === connecting) this.#client = undefined;
    };
    client.onclose = forget;
    connecting.catch(forget);
    this.#client = connecting;
    return connecting;
  }

  async list(): Promise<ToolSpec[]> {
    const wasConnected = Boolean(this.#client);
    try {
      const timeout = this.#config.connectionTimeoutMs ?? CONNECT_TIMEOUT_MS;
      const { tools } = await (await this.#connected()).listTools(undefined, { timeout, cacheMode: "bypass" });
      return tools.map(({ name, description = "", inputSchema: { $schema: _, ...parameters } }) => ({
        name,
        description,
        parameters,
      }));
    } catch (error) {
      await this.close();
      // A server that was restarted no longer knows the old connection.
      if (wasConnected) return this.list();
      throw new Error([messageOf(error), this.#complaint.trim()].filter(Boolean).join(": "));
    }
  }

  async call(name: string, input: Record<string, unknown>, signal: AbortSignal): Promise<string | Part[]> {
    const options = { signal, timeout: this.#config.requestTimeoutMs ?? 60_000 };
    const client = await this.#connected();
    const { content, structuredContent, isError } = await client.callTool({ name, arguments: input }, options);
    const parts = content.map(partOf);
    const text =
      parts.flatMap((part) => (part.type === "text" ? part.text : [])).join("\n") ||
      JSON.stringify(structuredContent) ||
      "";
    if (isError) throw new FailedRun(`Error: ${text}`);
    return parts.some(({ type }) => type === "file") ? parts : text;
  }

  async close(): Promise<void> {
    const client = this.#client;
    this.#client = undefined;
    await client?.then((one) => one.close()).catch(() => undefined);
  }
}
