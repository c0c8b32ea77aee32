import * as z from "zod/mini";
import { flag, key, names, positive, secret, text } from "./keys.js";

const values = z.record(text, z.union([secret, z.number(), flag]));

const server = z.object({
  enabled: key(flag, "Default: true."),
  command: key(text, "The program of a server that speaks on standard input and output."),
  args: key(names, "Its arguments."),
  env: key(values, "Its variables. Of Proem's own it gets only the basic ones, such as `PATH` and `HOME`."),
  cwd: key(text, "Its folder. Default: the workspace."),
  url: key(text, "The address of a server that speaks HTTP."),
  transport: key(z.enum(["stdio", "streamable-http", "sse"]), "Default: stdio with a command, else streamable-http."),
  headers: key(values, "Request headers, such as `Authorization`."),
  connectionTimeoutMs: key(positive, "How long it may take to start and list its tools. Default: 30000."),
  requestTimeoutMs: key(positive, "How long a call may take. Default: 60000."),
  toolFilter: key(
    z.object({ include: key(names, "Only these."), exclude: key(names, "None of these.") }),
    "Which of its tools to offer, by its own names and `*` patterns.",
  ),
});

export const mcp = z.object({ servers: key(z.record(text, server), "By name. A tool is offered as `NAME__TOOL`.") });
