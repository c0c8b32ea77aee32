import * as z from "zod/mini";
import { agents, tts } from "./agents.js";
import { hooks, plugins, skills } from "./extensions.js";
import { anything, key, names, secret, text } from "./keys.js";
import { mcp } from "./mcp.js";
import { models, secrets } from "./models.js";
import { harnesses, serve, storage, update } from "./service.js";
import { tools } from "./tools.js";

const host = z.object({
  preset: key(z.enum(["proem", "openclaw"]), "The host that the other keys change. Default: proem."),
  name: key(text, "Its name."),
  cli: key(text, "Its command."),
  docsPath: key(text, "Its docs on this machine."),
  docsUrl: key(text, "Its docs on the web."),
  sourcePath: key(text, "Its source on this machine."),
  sourceUrl: key(text, "Its source on the web."),
  configPages: key(names, "Its configuration guide and reference."),
  community: key(text, "Its community's address."),
  skillHub: key(text, "Its skill hub's address."),
});

const commands = z.object({
  ownerAllowFrom: key(
    z.array(z.union([text, z.number()])),
    "The owner's sender ids, alone or as `channel:id`. They decide who speaks where a turn has no `sender`. Without them, the prompt names the channels' `allowFrom`.",
  ),
  ownerDisplay: key(z.enum(["raw", "hash"]), "How the prompt shows those ids. Default: raw."),
  ownerDisplaySecret: key(secret, "A key for the hash."),
});

export const configSchema = z.object({
  agents: key(agents, "Agents and their prompts."),
  models: key(models, "Model providers."),
  tools: key(tools, "Tool policy."),
  mcp: key(mcp, "MCP servers whose tools the agent may use."),
  skills: key(skills, "Skills."),
  plugins: key(plugins, "Plugins."),
  hooks: key(hooks, "Hooks."),
  host: key(
    z.union([z.enum(["proem", "openclaw", "none"]), host]),
    "The program that the prompt describes. Default: proem, and none for a user.",
  ),
  commands: key(commands, "The owner."),
  channels: key(anything, "By channel: `allowFrom` (sender ids) and `reactionLevel` (off, ack, minimal or extensive)."),
  memory: key(
    z.object({ citations: key(z.enum(["auto", "on", "off"]), "Whether replies cite memory. Default: auto.") }),
    "Memory recall.",
  ),
  tts: key(tts, "Speech hints."),
  messages: key(z.object({ tts: key(tts, "The same as the top-level `tts`.") }), "Replies."),
  env: key(anything, "Variables, directly or under `vars`. The process's own win."),
  secrets: key(secrets, "Where secrets are kept."),
  harnesses: key(harnesses, "Other agent programs that can run a turn."),
  storage: key(storage, "Where sessions and jobs are kept."),
  serve: key(serve, "The HTTP server."),
  update: key(update, "Self-update."),
});

export type Config = z.infer<typeof configSchema>;
export type AgentSettings = NonNullable<NonNullable<Config["agents"]>["list"]>[number];
export type McpServerConfig = NonNullable<NonNullable<Config["mcp"]>["servers"]>[string];
export type Secret = NonNullable<NonNullable<Config["storage"]>["postgresUrl"]>;
