import type { Setup } from "../config/setup.js";
import { validateConfig } from "../config/validate.js";
import { listSome, type Notice } from "../text/notice.js";
import { word } from "../text/quote.js";
import { isRecord, valueAt } from "../text/values.js";

/** Keys that change nothing of what a model gets, or that Proem reads without the schema's help. */
const HARMLESS = [
  /(^|\.)(_\w*|comment)$/,
  /^(\$schema|meta|wizard|gateway|logging|diagnostics|telemetry|ui|discovery|nodeHost|security|auth|secrets|update)\b/,
  /^models\.(mode|catalogRefresh|providers\..*\.(name|auth|metadataSource))$/,
  /^agents\.(ownership|.*\.(name|description|agentDir|skipBootstrap|skipOptionalBootstrapFiles|maxConcurrent))$/,
  /^agents\..*\.(typing\w+|blockStreaming\w+|humanDelay|verboseDefault|toolProgressDetail|streaming)$/,
  /^skills\.(install|load\.(watch\w*|allowSymlinkTargets)|limits\.max(Candidates|SkillsLoaded)\w+|entries\..*\.config)$/,
  /^(hooks\.internal\.(entries|installs)|plugins\.installs|messages\.(ackReaction\w*|statusReactions))\b/,
];

const isOff = (value: unknown): boolean =>
  isRecord(value)
    ? value.enabled === false || !Object.keys(value).length
    : value === false || value === "off" || value === null;

/** The outermost keys of `given` that the schema took out of `used`. */
function dropped(given: unknown, used: unknown, path: string[] = []): string[] {
  if (typeof given !== "object" || typeof used !== "object" || !given || !used) return [];
  return Object.entries(given).flatMap(([key, value]) => {
    if (key in used) return dropped(value, Reflect.get(used, key), [...path, key]);
    // Switching off what Proem lacks has its effect. It does compact, and does run jobs.
    return isOff(value) && !/^(compaction|cron)$/.test(key === "enabled" ? (path.at(-1) ?? "") : key)
      ? []
      : [...path, key].join(".");
  });
}

/** The config's settings that have no effect in Proem. */
export function unusedKeys({ config, notices, agentId }: Setup): Notice[] {
  // Onboarding names an agent after its id.
  const isOnlyId = (key: string): boolean =>
    JSON.stringify(valueAt(config, key.split("."))) === JSON.stringify({ name: agentId });
  const isMisspelt = (key: string): boolean =>
    notices.some(({ message }) => message.includes(`${key} is not a known key`));
  const names = dropped(config, validateConfig(config, () => "").used).filter(
    (key) =>
      !HARMLESS.some((pattern) => pattern.test(key)) && !isOnlyId(key) && !isMisspelt(key.replace(/\.(\d+)/g, "[$1]")),
  );
  if (!names.length) return [];
  return [
    {
      level: "warning",
      code: "config-unused",
      message: `These settings have no effect in Proem: ${listSome(names.map(word), 40)}.`,
      fix: "Remove them, or keep them for OpenClaw and set each to null in proem.json.",
      names,
    },
  ];
}
