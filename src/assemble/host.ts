import type { Config } from "../config/schema/index.js";
import type { Setup } from "../config/setup.js";
import { OWN_TEXTS } from "../disk/paths.js";
import type { ChannelCapabilities } from "../prompt/facts.js";
import { HOSTS, type Host } from "../prompt/host.js";
import type { TurnFacts } from "../session/facts.js";
import { valueAt } from "../text/values.js";
import { readerOf } from "../workspace/audiences.js";
import type { SourceOptions } from "./sources.js";

/** What OpenClaw does on each channel. Proem itself shows no card and sends no reaction. */
const CHANNELS: Record<string, ChannelCapabilities> = {
  webchat: { approvals: true, embeds: true },
  telegram: { approvals: true, reactions: "minimal" },
  discord: { approvals: true, reactions: "minimal" },
  slack: { approvals: true, reactions: "minimal" },
  signal: { reactions: "minimal" },
  whatsapp: { reactions: "minimal" },
};

export function capabilitiesOf(
  { config }: Setup,
  host: Host,
  { channel = "", capabilities }: TurnFacts,
): ChannelCapabilities {
  if (capabilities || host.name !== HOSTS.openclaw.name) return capabilities ?? {};
  const name = channel.toLowerCase();
  const level = valueAt(config.channels, [name, "reactionLevel"]);
  const configured: ChannelCapabilities = level
    ? { reactions: level === "minimal" || level === "extensive" ? level : undefined }
    : {};
  return { ...CHANNELS[name], ...configured };
}

export const namedHost = (
  { config }: Setup,
  options: SourceOptions,
  facts: TurnFacts,
): SourceOptions["host"] | Config["host"] => facts.host ?? options.host ?? config.host;

function chosenHost(setup: Setup, options: SourceOptions, facts: TurnFacts): Host {
  const chosen = namedHost(setup, options, facts) ?? (facts.user ? "none" : "proem");
  if (chosen === "none" || chosen === HOSTS.none) return HOSTS.none;
  const { preset, ...own } = typeof chosen === "string" ? { preset: chosen } : { preset: undefined, ...chosen };
  // A host with a name of its own must not inherit another's docs.
  if (!preset && "name" in own && own.name) return { cli: own.name.toLowerCase(), ...own, name: own.name };
  const local = OWN_TEXTS ?? { configPages: [] };
  return preset === "openclaw" ? { ...HOSTS.openclaw, ...own } : { ...HOSTS.proem, ...local, ...own };
}

/** Guests and groups may not open this machine's files, so the prompt must not send them there. */
export function hostOf(setup: Setup, options: SourceOptions, facts: TurnFacts): Host {
  const host = chosenHost(setup, options, facts);
  if (readerOf(facts) === "owner" || !host.name) return host;
  return { ...host, docsPath: undefined, sourcePath: undefined, configPages: host.docsUrl ? host.configPages : [] };
}
