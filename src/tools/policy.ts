import { toolLayers } from "../config/agents.js";
import type { Setup } from "../config/setup.js";
import type { Model } from "../models/resolve.js";
import type { TurnFacts } from "../session/facts.js";
import { type Audience, audienceRow, readerOf } from "../workspace/audiences.js";
import type { AnyTool } from "./tool.js";

const GROUPS: Record<string, string[]> = {
  fs: ["read", "write", "edit", "apply_patch"],
  runtime: ["exec", "process", "code_execution"],
  memory: ["memory_search", "memory_get", "memory_save"],
  web: ["web_search", "web_fetch"],
  sessions: ["sessions_*", "subagents", "session_status"],
  automation: ["cron", "gateway", "heartbeat_respond"],
  messaging: ["message"],
  ui: ["browser", "canvas"],
  nodes: ["nodes"],
  agents: ["update_plan"],
  media: ["image", "image_generate", "tts"],
  plugins: ["bundle-mcp"],
  openclaw: ["memory", "web", "sessions", "automation", "messaging", "ui", "nodes", "agents", "media"].map(
    (name) => `group:${name}`,
  ),
};

const PROFILES = {
  minimal: ["session_status"],
  messaging: ["session_status", "message", "sessions_list", "sessions_history", "sessions_send", "bundle-mcp"],
  coding: [
    "group:fs",
    "group:runtime",
    "group:web",
    "group:memory",
    "group:sessions",
    "group:agents",
    "group:media",
    "cron",
    "bundle-mcp",
  ],
  full: ["*"],
};

const ALIASES: Record<string, string> = { bash: "exec", "apply-patch": "apply_patch", automations: "cron" };

export function matchesTool(patterns: readonly string[], name: string): boolean {
  const lower = name.toLowerCase();
  return patterns.some((given) => {
    const pattern = given.trim().toLowerCase();
    if (pattern === "*") return true;
    if (pattern.startsWith("group:") && pattern !== lower)
      return matchesTool(GROUPS[pattern.slice("group:".length)] ?? [], name);
    if (!pattern.includes("*")) return pattern === lower || ALIASES[pattern] === lower;
    return new RegExp(`^${pattern.replace(/[^\w*]/g, "\\$&").replace(/\*+/g, ".*")}$`).test(lower);
  });
}

/** A tool's own name, and then any other that covers it. */
type Names = readonly string[];

const covers = (patterns: readonly string[], names: Names): boolean =>
  names.some((name) => matchesTool(patterns, name));

/** Whoever may load a skill may also search for one, unless that is denied by name. */
const grants = (patterns: readonly string[], names: Names): boolean =>
  covers(patterns, names[0] === "skill_search" ? [...names, "read"] : names);

interface Policy {
  profile?: keyof typeof PROFILES;
  allow?: string[];
  alsoAllow?: string[];
  deny?: string[];
}

function permits({ profile = "full", allow = [], alsoAllow = [], deny = [] }: Policy, name: Names): boolean {
  if (covers(deny, name)) return false;
  return (
    grants([...PROFILES[profile], ...alsoAllow], name) && (!allow.length || grants([...allow, ...alsoAllow], name))
  );
}

/** Says why a turn may not have a tool, or nothing if it may. Every layer of policy must agree. */
export function toolRefusal(
  { config, settings, agentId }: Setup,
  facts: TurnFacts,
  model?: Model,
  tools: readonly Pick<AnyTool, "name" | "group">[] = [],
): (name: string) => string | undefined {
  const subagent = facts.mode === "minimal";
  // A caller that names tools overrides the sub-agent audience's list, but never a guest's or a group's.
  const audiences: Audience[] = subagent && !facts.tools ? [readerOf(facts), "subagent"] : [readerOf(facts)];
  if (facts.trigger === "cron") audiences.push("cron");
  const blocks = toolLayers(config, agentId);
  // An agent's profile replaces the shared one, while allow and deny lists all hold.
  const profile = blocks.findLast((block) => block.profile)?.profile;
  const alsoAllow = blocks.flatMap((block) => block.alsoAllow ?? []);
  const policies: Policy[] = [
    { profile, alsoAllow },
    ...blocks.flatMap(({ allow, deny, alsoAllow, byProvider = {}, subagents }) => [
      { allow, deny, alsoAllow },
      byProvider[model?.settings.provider ?? ""] ?? {},
      byProvider[model?.ref ?? ""] ?? {},
      (subagent && subagents?.tools) || {},
    ]),
  ];
  const rows = audiences.map((audience) => ({ audience, tools: audienceRow(settings, audience).tools }));
  return (asked) => {
    // Loading a skill is reading a file.
    const other = asked === "skill_get" ? "read" : tools.findLast((tool) => tool.name === asked)?.group;
    const name = other ? [asked, other] : [asked];
    if (!policies.every((policy) => permits(policy, name))) return "the tool policy does not allow it";
    const barred = rows.find(({ tools }) => tools && !grants(tools, name));
    return barred && `it is not in audiences.${barred.audience}.tools`;
  };
}
