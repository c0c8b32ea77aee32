import type { McpServerConfig } from "../../config/schema/index.js";
import type { Setup } from "../../config/setup.js";
import { sha256 } from "../../disk/hash.js";
import type { ToolSpec } from "../../ledger/types.js";
import { FORMAT } from "../../session/format.js";
import type { Store } from "../../store/store.js";
import { parseJson } from "../../text/json.js";
import { messageOf, type Notice, plural } from "../../text/notice.js";
import { oneLine, word } from "../../text/quote.js";
import { compare } from "../../text/values.js";
import { escapeMessage } from "../../wire/messages.js";
import { matchesTool } from "../policy.js";
import { hideSecrets } from "../secrets.js";
import type { AnyTool } from "../tool.js";
import { McpConnection } from "./connection.js";

/** After a failure, a server is left alone for this many times as long as the failure took. */
const BACK_OFF = 10;

/** Every API takes these names. One that had to change gets a hash, so that two cannot become one. */
function toolName(server: string, tool: string): string {
  const plain = (name: string): string => name.replace(/[^\w-]/g, "-");
  const name = `${/^[a-z]/i.test(server) ? "" : "mcp-"}${plain(server)}__${plain(tool)}`;
  return name.length <= 64 && plain(tool) === tool
    ? name
    : `${name.slice(0, 57)}-${sha256(`${server} ${tool}`).slice(0, 6)}`;
}

interface ToolListing {
  specs: ToolSpec[];
  failure?: string;
}

/** One server's tools. Its last list is kept in the store, so that an outage does not cost any process the cache. */
class ToolList {
  readonly connection: McpConnection;
  readonly #key: string;
  readonly #store: () => Promise<Store>;
  #stored: string | undefined;
  #listing: Promise<ToolListing> | undefined;
  #keepUntil = 0;

  constructor(name: string, config: McpServerConfig, setup: Setup, store: () => Promise<Store>) {
    this.connection = new McpConnection(name, config, setup);
    this.#key = `mcp:${sha256(JSON.stringify([name, config.command, config.args, config.url]))}`;
    this.#store = store;
  }

  async #fetch(): Promise<ToolListing> {
    const [store, start] = [await this.#store(), performance.now()];
    this.#stored ??= await store.get(this.#key);
    const specs = await this.connection.list().catch(messageOf);
    if (typeof specs === "string") {
      this.#keepUntil = performance.now() + BACK_OFF * (performance.now() - start);
      return { specs: (parseJson(this.#stored ?? "") as ToolListing | undefined)?.specs ?? [], failure: specs };
    }
    const text = JSON.stringify({ v: FORMAT, specs: specs.sort((a, b) => compare(a.name, b.name)) });
    if (text !== this.#stored) await store.lock(this.#key, (lease) => lease.put(text));
    this.#stored = text;
    return { specs };
  }

  /** Turns that ask together share one answer. */
  current(): Promise<ToolListing> {
    if (this.#listing && performance.now() < this.#keepUntil) return this.#listing;
    this.#keepUntil = Number.POSITIVE_INFINITY;
    this.#listing = this.#fetch().finally(() => {
      if (this.#keepUntil === Number.POSITIVE_INFINITY) this.#keepUntil = 0;
    });
    return this.#listing;
  }
}

/** The MCP servers of one config, as a source of tools. */
export class McpServers {
  readonly #setup: Setup;
  readonly #servers: { name: string; config: McpServerConfig; list: ToolList }[];

  constructor(setup: Setup, store: () => Promise<Store>) {
    this.#setup = setup;
    this.#servers = Object.entries(setup.config.mcp?.servers ?? {})
      .filter(([, { enabled = true }]) => enabled)
      .map(([name, config]) => ({ name, config, list: new ToolList(name, config, setup, store) }));
  }

  async tools(notices: Notice[]): Promise<AnyTool[]> {
    const lists = this.#servers.map(async ({ name: server, config, list }) => {
      const { specs, failure } = await list.current();
      if (failure) {
        const result = specs.length
          ? `The model keeps its last ${plural(specs.length, "tool")}.`
          : "Its tools are missing.";
        const message = `The MCP server ${word(server)} is down (${hideSecrets(oneLine(failure), this.#setup)}). ${result}`;
        notices.push({ level: "warning", code: "mcp-down", message, fix: `Start it, or check mcp.servers.${server}.` });
      }
      const { include = ["*"], exclude = [] } = config.toolFilter ?? {};
      return specs
        .filter(({ name }) => matchesTool(include, name) && !matchesTool(exclude, name))
        .map(
          (spec): AnyTool => ({
            ...escapeMessage(spec),
            name: toolName(server, spec.name),
            group: "bundle-mcp",
            run: (input, { signal }) => list.connection.call(spec.name, input, signal),
          }),
        );
    });
    return (await Promise.all(lists)).flat();
  }

  async close(): Promise<void> {
    await Promise.all(this.#servers.map(({ list }) => list.connection.close()));
  }
}
