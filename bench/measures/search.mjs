import { cpSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { openAgent } from "../../dist/index.js";
import { configFor } from "../subjects.mjs";
import { BIN, folder, sample, timed } from "../support.mjs";
import { bySize } from "./commands.mjs";

const QUERIES = ["supplier deadlines", "ref1a2 invoices", "travel budget review", "請求書の整理", "archive receipts"];
const query = (round) => QUERIES[round % QUERIES.length];

export const search = () =>
  bySize("Search, ms", async ({ workspace, env }) => {
    // A copy has no index yet.
    async function fresh() {
      const copy = folder();
      cpSync(workspace, copy, { recursive: true });
      await sleep(50);
      return openAgent({ workspace: copy, env });
    }
    let agent;
    const cold = await sample(
      {
        async "Memory, with building the index"(round) {
          agent = await fresh();
          return timed(() => agent.searchMemory(query(round)));
        },
        "Skills, with building the index": (round) => timed(() => agent.searchSkills(query(round))),
      },
      3,
    );
    const warm = {
      "Memory, warm": (round) => timed(() => agent.searchMemory(query(round))),
      "Skills, warm": (round) => timed(() => agent.searchSkills(query(round))),
    };
    return { ...cold, ...(await sample(warm, 25)) };
  });

export const mcp = () =>
  bySize("MCP, ms", async (setup) => {
    configFor(setup);
    let client;
    async function start() {
      await client?.close();
      client = new Client({ name: "benchmark", version: "1" });
      return timed(async () => {
        await client.connect(
          new StdioClientTransport({ command: process.execPath, args: [BIN, "mcp"], env: setup.env, stderr: "ignore" }),
        );
        await client.listTools();
      });
    }
    const call = (name, input) => (round) =>
      timed(async () => {
        const result = await client.callTool({ name, arguments: input(round) });
        if (result.isError) throw new Error(JSON.stringify(result));
      });
    const started = await sample({ "Start to the tool list": start }, 5);
    const calls = await sample(
      {
        memory_search: call("memory_search", (round) => ({ query: query(round) })),
        session_status: call("session_status", () => ({})),
      },
      15,
    );
    await client.close();
    return { ...started, ...calls };
  });
