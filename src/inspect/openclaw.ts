import { join } from "node:path";
import type { Assembly } from "../assemble/assemble.js";
import { findOpenClaw, providersWithProfiles, usesOpenClaw } from "../config/openclaw.js";
import type { Setup } from "../config/setup.js";
import { entriesIn, peekText } from "../disk/read.js";
import { statOf } from "../disk/stamps.js";
import type { TurnFacts } from "../session/facts.js";
import { parseJson } from "../text/json.js";
import type { Notice } from "../text/notice.js";
import { word } from "../text/quote.js";
import { isRecord, valueAt } from "../text/values.js";
import { toolRefusal } from "../tools/policy.js";

const PROXY = 'To keep using them, keep OpenClaw and put "proem proxy" in front of it.';

/** What OpenClaw 2026.9.6 offers by default, and Proem has no tool for. Most people miss the first three. */
const WEB_TOOLS = ["web_search", "web_fetch", "browser"];
const OTHER_TOOLS = `agents_list agents_wait apply_patch ask_user canvas computer conversations_list conversations_send
  conversations_turn create_goal dashboard dir_fetch dir_list file_fetch file_write get_goal intent message mobile_ui
  node_inference nodes openclaw plugins portal progress_card secrets sessions sessions_history sessions_search
  sessions_send sessions_yield skill_workshop talk_voice terminal theme transcripts tts update_goal`.split(/\s+/);
/** These come with its plugins, and are about their tools. */
const PLUGIN_SKILLS = ["browser-automation", "canvas"];

/** A finding about a list of things, or none where the list is empty. */
const about = (level: Notice["level"], what: string, names: string[], lead: string, fix: string): Notice[] =>
  names.length
    ? [{ level, code: `openclaw-${what}`, message: `${lead}: ${names.map(word).join(", ")}.`, fix, names }]
    : [];

const switchedOn = (entries: unknown): string[] =>
  Object.entries(entries ?? {}).flatMap(([name, entry]) => (isRecord(entry) && entry.enabled !== false ? name : []));

function inConfig({ config, openclawDir, workspace }: Setup): Notice[] {
  // Proem reads these two of a channel itself.
  const channels = switchedOn(config.channels).filter((name) =>
    Object.keys(config.channels?.[name] ?? {}).some(
      (key) => name !== "defaults" && !/^(allowFrom|reactionLevel)$/.test(key),
    ),
  );
  const { enabled, entries } = config.hooks?.internal ?? {};
  const found = enabled
    ? entriesIn(join(openclawDir, "hooks")).filter(
        (name) => !entries?.[name] && statOf(join(openclawDir, "hooks", name, "HOOK.md")),
      )
    : [];
  const isBootstrap = (name: string): boolean =>
    name === "bootstrap-extra-files" ||
    [openclawDir, workspace].some((root) =>
      /agent(:bootstrap|["'\],\n])/.test(peekText(join(root, "hooks", name, "HOOK.md"))),
    );
  const hooks =
    enabled === false ? [] : [...new Set([...switchedOn(entries), ...found])].filter((name) => !isBootstrap(name));
  return [
    ...about(
      "warning",
      "channels",
      channels,
      "Proem connects to no chat channel, so these get no replies",
      `${PROXY} Or set channels to null in proem.json.`,
    ),
    ...about(
      "warning",
      "hooks",
      hooks,
      "Proem runs only agent:bootstrap hooks, and not these",
      "To do without one, set its hooks.internal.entries.NAME.enabled to false in proem.json.",
    ),
  ];
}

function inState({ config, openclawDir, agentId }: Setup): Notice[] {
  const found = (...paths: string[]): string[] =>
    paths
      .map((path) => join(openclawDir, path))
      .filter((path) => (statOf(path)?.isDirectory() ? entriesIn(path).length : statOf(path)));
  const agent = join("agents", agentId);
  const jobs = valueAt(parseJson(peekText(join(openclawDir, "cron", "jobs.json"))), ["jobs"]);
  const jobNames = Array.isArray(jobs)
    ? jobs.flatMap((job) => (job?.enabled === false ? [] : String(job?.name ?? job?.id)))
    : [];
  const again = 'See them with "openclaw cron list", and ask the agent to schedule each again.';
  return [
    ...about(
      "info",
      "credentials",
      [...new Set(providersWithProfiles(config)), ...found(join(agent, "agent", "auth-profiles.json"))],
      "Proem does not read the keys and sign-ins that OpenClaw has stored",
      "Put each key in a variable, or in .env in Proem's state folder.",
    ),
    ...about(
      "info",
      "sessions",
      found(join(agent, "sessions"), join(agent, "agent", "openclaw-agent.sqlite")),
      "OpenClaw's sessions are not imported, so conversations start afresh. They stay here",
      "Have OpenClaw save what matters to MEMORY.md first.",
    ),
    ...about("warning", "jobs", jobNames, "OpenClaw's scheduled jobs do not run in Proem", again),
    ...about(
      "info",
      "jobs",
      found(join("state", "openclaw.sqlite")),
      "Any scheduled jobs that OpenClaw has do not run in Proem. They stay here",
      again,
    ),
  ];
}

function inPackage({ access: { setup, skills }, toolset, model }: Assembly, facts: TurnFacts): Notice[] {
  const refusal = toolRefusal(setup, facts, model);
  const lacked = (names: string[]): string[] =>
    names.filter(
      (name) => !refusal(name) && !toolset.specs.some((tool) => tool.name === name || tool.name.endsWith(`__${name}`)),
    );
  const named = setup.config.skills?.load?.bundledDir ?? setup.env.OPENCLAW_BUNDLED_SKILLS_DIR;
  const pluginSkills = [...new Set([...PLUGIN_SKILLS, ...entriesIn(join(setup.openclawDir, "plugin-skills"))])].filter(
    (name) => !skills.eligible.some(({ skill }) => skill.name === name),
  );
  const notFound: Notice = {
    level: "warning",
    code: "openclaw-skills",
    message: "OpenClaw's package was not found, so the model gets none of its bundled skills.",
    fix: "Put openclaw on PATH, or set skills.load.bundledDir to the skills folder in its package.",
  };
  return [
    ...(named || findOpenClaw(setup) ? [] : [notFound]),
    ...about(
      "warning",
      "tools",
      lacked(WEB_TOOLS),
      "Proem lacks these tools of OpenClaw's",
      "Add an MCP server that has them to mcp.servers, or list them in tools.deny in proem.json.",
    ),
    ...about(
      "info",
      "tools",
      lacked(OTHER_TOOLS),
      "Proem also lacks these tools of OpenClaw's, and any that its plugins add",
      PROXY,
    ),
    ...about(
      "info",
      "skills",
      pluginSkills,
      "The skills of OpenClaw's own plugins are left out, since they need those plugins' tools",
      PROXY,
    ),
  ];
}

/** What an OpenClaw installation has, and Proem does not carry over. */
export function leftInOpenClaw(assembly: Assembly, facts: TurnFacts): Notice[] {
  const { setup } = assembly.access;
  // OpenClaw stamps a config that it has written. Any other may be Proem's, in OpenClaw's shape.
  const isInstalled =
    ["meta", "wizard"].some((key) => key in setup.config) || (usesOpenClaw(setup) && findOpenClaw(setup));
  return [
    ...inConfig(setup),
    ...(usesOpenClaw(setup) ? inState(setup) : []),
    ...(isInstalled ? inPackage(assembly, facts) : []),
  ];
}
