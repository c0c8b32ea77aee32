import { join } from "node:path";
import type { Setup } from "../config/setup.js";
import { PACKAGE_ROOT } from "../disk/paths.js";
import { type ChannelCapabilities, MODES, THINKING_LEVELS } from "../prompt/facts.js";
import { HOSTS, type Host } from "../prompt/host.js";
import { assertOwnNames } from "../prompt/names.js";
import { ProemError } from "../text/notice.js";
import { valueAt } from "../text/values.js";
import { readerOf } from "../workspace/audiences.js";
import type { AgentOptions, TurnFacts } from "./options.js";

export const CHOICES = {
  mode: MODES,
  chat: ["direct", "group"],
  sender: ["owner", "guest"],
  delivery: ["automatic", "message-tool"],
  trigger: ["user", "heartbeat", "cron", "wake"],
  host: Object.keys(HOSTS),
  thinking: THINKING_LEVELS,
  reasoning: ["off", "on", "stream"],
} satisfies Partial<Record<keyof TurnFacts, readonly string[]>>;

/** A mistyped `chat` or `sender` must never pass for the owner's. */
export function checkFacts(facts: TurnFacts): void {
  assertOwnNames(facts);
  for (const [key, choices] of Object.entries<readonly unknown[]>(CHOICES)) {
    const value = valueAt(facts, [key]);
    if (value !== undefined && !choices.includes(value)) {
      throw new ProemError("bad-facts", `${key} is ${JSON.stringify(value)}. Use one of: ${choices.join(", ")}.`);
    }
  }
  const fail = (message: string): ProemError => new ProemError("bad-facts", message);
  if (facts.group && facts.chat !== "group") throw fail('group is given, but chat is not "group". Set it.');
  if (facts.window !== undefined && !(facts.window >= 1)) throw fail("window must be a number of tokens, above 0.");
  if (facts.tools !== undefined && !Array.isArray(facts.tools)) throw fail("tools must be a list of names.");
  for (const key of ["session", "model", "channel", "extraContext", "instructions"] as const) {
    if (typeof (facts[key] ?? "") !== "string") throw fail(`${key} must be text.`);
  }
}

/** In OpenClaw the key alone makes a session a group's, so a host that comes from there may pass nothing else. */
export function checkGroupKey({ session = "", chat }: TurnFacts): void {
  if (chat || !/:(group|channel)(:|$)/i.test(session)) return;
  const message = `Session "${session}" is named like a group's, but chat is not given. Set it to "group", or to "direct".`;
  throw new ProemError("bad-facts", message);
}

/** A turn's session. Without one, each audience gets its own, so that a default never mixes them. */
export function sessionKeyOf(facts: TurnFacts): string {
  if (facts.session) return facts.session;
  const reader = readerOf(facts);
  if (reader === "owner") return facts.trigger === "cron" ? "cron" : facts.mode === "minimal" ? "subagent" : "main";
  const who = reader === "group" ? (facts.group?.id ?? facts.group?.name) : (facts.senderId ?? facts.senderName);
  return [facts.channel, reader, who].filter(Boolean).join(":");
}

const CHANNELS: Record<string, ChannelCapabilities> = {
  webchat: { approvals: true, embeds: true },
  telegram: { approvals: true, reactions: "minimal" },
  discord: { approvals: true, reactions: "minimal" },
  slack: { approvals: true, reactions: "minimal" },
  signal: { reactions: "minimal" },
  whatsapp: { reactions: "minimal" },
};

export function capabilitiesOf({ config }: Setup, { channel = "", capabilities }: TurnFacts): ChannelCapabilities {
  const name = channel.toLowerCase();
  const level = valueAt(config.channels, [name, "reactionLevel"]);
  const configured: ChannelCapabilities = level
    ? { reactions: level === "minimal" || level === "extensive" ? level : undefined }
    : {};
  return capabilities ?? { ...CHANNELS[name], ...configured };
}

export function hostOf({ config }: Setup, options: AgentOptions, facts: TurnFacts): Host {
  const chosen = facts.host ?? options.host ?? config.host ?? "proem";
  const { preset, ...own } = typeof chosen === "string" ? { preset: chosen } : { preset: undefined, ...chosen };
  // A host with a name of its own must not inherit another's docs.
  if (!preset && "name" in own && own.name) return { cli: own.name.toLowerCase(), ...own, name: own.name };
  const local = { docsPath: join(PACKAGE_ROOT, "docs"), sourcePath: join(PACKAGE_ROOT, "src") };
  return preset === "openclaw" ? { ...HOSTS.openclaw, ...own } : { ...HOSTS.proem, ...local, ...own };
}
