import { homedir } from "node:os";
import { hmac, sha256 } from "../disk/hash.js";
import type { PromptSettings } from "../prompt/facts.js";
import { word } from "../text/quote.js";
import { compare, merge, valueAt } from "../text/values.js";
import { agentSettings, defaultAgentId, heartbeatEveryMs, heartbeatPrompt, toolSettings } from "./agents.js";
import type { AgentSettings, Config } from "./schema/index.js";
import { resolveSecret, type SecretSources } from "./secrets.js";

const SPOKEN = {
  always: "Your replies are spoken aloud.",
  inbound: "Your reply is spoken aloud when the user sent audio.",
  tagged: "A reply is spoken aloud only when it has a speech tag.",
};

function owners(sources: SecretSources): string[] {
  const { commands, channels } = sources.config;
  const listed =
    commands?.ownerAllowFrom ?? Object.values(channels ?? {}).flatMap((one) => valueAt(one, ["allowFrom"]) ?? []);
  const ids = [...new Set(listed.map((id) => String(id).trim()))].filter((id) => id && id !== "*");
  if (commands?.ownerDisplay !== "hash") return ids;
  // A plain hash of a phone number is easily reversed, so a key that cannot be had is an error.
  const secret = resolveSecret(commands.ownerDisplaySecret, "commands.ownerDisplaySecret", sources);
  return ids.map((id) => (secret ? hmac(secret, id) : sha256(id)).slice(0, 12));
}

function speechHints(config: Config, settings: AgentSettings): string | undefined {
  const { auto, persona } = merge(merge(config.messages?.tts ?? {}, config.tts), settings.tts);
  if (!auto || auto === "off") return undefined;
  const tags = "Put different words to speak between [[tts:text]] and [[/tts:text]].";
  return `${SPOKEN[auto === true ? "always" : auto]} Keep spoken text short and plain. ${tags}${persona ? ` The voice persona is ${word(persona)}.` : ""}`;
}

/**
 * One agent's prompt settings. The result can be spread into the inputs of `buildAgentSystemPrompt`.
 * `sources` is used only where `commands.ownerDisplaySecret` is a reference.
 */
export function resolveAgentSystemPromptConfig(
  config: Config = {},
  agentId?: string,
  { env = process.env, home = homedir(), configDir = "." }: Partial<SecretSources> = {},
): PromptSettings {
  const settings = agentSettings(config, agentId);
  const heartbeats =
    settings.id === defaultAgentId(config) &&
    heartbeatEveryMs(config, settings.id) > 0 &&
    settings.heartbeat?.includeSystemPromptSection !== false;
  return {
    owners: owners({ config, env, home, configDir }),
    ownerDisplay: config.commands?.ownerDisplay ?? "raw",
    speechHints: speechHints(config, settings),
    modelAliases: Object.entries(settings.models ?? {})
      .flatMap(([model, { alias }]) => (alias ? [{ alias, model }] : []))
      .sort((a, b) => compare(a.alias, b.alias)),
    memoryCitations: config.memory?.citations ?? "auto",
    delegationMode: settings.subagents?.delegationMode ?? "suggest",
    userTimezone: settings.userTimezone,
    heartbeatPrompt: heartbeats ? heartbeatPrompt(settings) : undefined,
    silentInGroups: settings.silentReply?.group !== "disallow",
    silentWithoutChannel: settings.silentReply?.internal !== "disallow",
    truncationWarning: settings.bootstrapPromptTruncationWarning ?? "always",
    completionWake: toolSettings(config, settings).exec?.notifyOnExit !== false,
  };
}
