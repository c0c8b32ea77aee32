import * as z from "zod/mini";
import { THINKING_LEVELS } from "../../prompt/facts.js";
import { HARNESS_NAMES } from "../harness-names.js";
import { count, duration, flag, key, names, positive, text, timeZone } from "./keys.js";
import { tools } from "./tools.js";

const model = z.union([
  text,
  z.object({
    primary: key(text, "The model, as `provider/id` or an alias."),
    fallbacks: key(names, "Models to try in turn when the one before stays unavailable."),
  }),
]);

const params = z.object({
  cacheRetention: key(
    z.enum(["auto", "none", "short", "long"]),
    "How long the provider keeps the prompt cached. Default: auto, which is whichever is cheaper for the session.",
  ),
  cacheWarming: key(flag, "Renew the cache during a pause, where that is expected to save money. Default: true."),
  maxTokens: key(positive, "The longest reply, in tokens."),
  temperature: key(z.number(), "Sampling temperature. Default: the provider's."),
  firstEventSeconds: key(
    z.number().check(z.positive()),
    "Seconds that a reply may take to begin. Default: 600, and 1800 on a local address.",
  ),
  idleSeconds: key(z.number().check(z.positive()), "Seconds that a reply may stall. Default: 600."),
  maxReplyChars: key(positive, "The most characters in one reply, with its thinking and calls. Default: 2000000."),
});

const clock = text.check(z.regex(/^(?:[01]?\d|2[0-3]):[0-5]\d$|^24:00$/, 'expected a time such as "08:30"'));

const heartbeat = z.object({
  every: key(duration, 'The interval. "0m" switches heartbeats off. Default: "30m".'),
  prompt: key(text, "What a heartbeat turn says to the model."),
  includeSystemPromptSection: key(flag, "Put the Heartbeats section and HEARTBEAT.md in normal runs. Default: true."),
  ackMaxChars: key(count, "A reply with HEARTBEAT_OK is dropped if at most this much else remains. Default: 300."),
  isolatedSession: key(flag, "Run each heartbeat in a fresh session. Default: false."),
  lightContext: key(flag, "In an isolated session, give a heartbeat HEARTBEAT.md alone. Default: false."),
  model: key(text, "The model for isolated heartbeats."),
  target: key(text, "The channel that a heartbeat's reply is addressed to."),
  to: key(text, "The recipient on that channel."),
  activeHours: key(
    z.object({
      start: key(clock, "The first minute."),
      end: key(clock, "The minute at which heartbeats stop."),
      timezone: key(z.union([z.enum(["user", "local"]), timeZone]), "The zone of those times. Default: the user's."),
    }),
    "The hours in which heartbeats run. Default: all.",
  ),
});

const source = {
  text: key(text, "The text."),
  file: key(text, "A file that holds the text, relative to the workspace."),
};

const sections = z.object({
  remove: key(names, "Ids of sections to leave out."),
  replace: key(z.record(text, z.union([text, z.object(source)])), "New text for a section, by id."),
  add: key(
    z.array(
      z.object({
        id: z.string().register(z.globalRegistry, { description: "A new id." }),
        title: key(text, "The heading."),
        ...source,
        after: key(text, "The section that it follows, which also decides its side of the cache boundary."),
      }),
    ),
    "Sections of your own. By default they follow Safety.",
  ),
});

const audience = z.object({
  files: key(
    names,
    "Workspace files by name, `memory` for daily notes, `repository` for a repository's other rules and skills, and `extra` for files that hooks add.",
  ),
  tools: key(names, "The tools that it may have, written as in `tools.allow`."),
  paths: key(
    names,
    "For a guest, user or group: further files, folders and globs in the workspace that tools may open.",
  ),
});

export const tts = z.object({
  auto: key(
    z.union([z.enum(["off", "always", "inbound", "tagged"]), flag]),
    "When the host speaks replies aloud. Default: off.",
  ),
  persona: key(text, "The voice's persona."),
});

export const agentKeys = {
  workspace: key(text, "The workspace folder."),
  repoRoot: key(text, "The repository named in the Runtime line. Default: the nearest Git root."),
  model: key(model, "The model, as `provider/id` or an alias."),
  models: key(
    z.record(text, z.object({ alias: key(text, "A short name."), params: key(params, "Settings for this model.") })),
    "Aliases and settings, by `provider/id`.",
  ),
  params: key(params, "Settings for every model."),
  contextTokens: key(positive, "The context window to fit into. Default: the model's."),
  thinkingDefault: key(
    z.enum([...THINKING_LEVELS, "ultra"]),
    "The thinking level. `ultra` is read as `max`. Default: off.",
  ),
  reasoningDefault: key(z.enum(["off", "on", "stream"]), "Whether the user sees the model's reasoning. Default: off."),
  harness: key(z.enum(["embedded", ...HARNESS_NAMES]), "What runs a turn. Default: embedded."),
  bootstrapMaxChars: key(positive, "Characters of one workspace file in the prompt. Default: 20000."),
  bootstrapTotalMaxChars: key(positive, "Characters of all workspace files together. Default: 60000."),
  bootstrapPromptTruncationWarning: key(
    z.enum(["off", "once", "always"]),
    "Whether the prompt warns that files were cut. Default: always.",
  ),
  contextInjection: key(
    z.enum(["always", "continuation-skip", "never"]),
    "`never` injects no workspace files. The other two are alike, since a session sends a file once. Default: always.",
  ),
  startupContext: key(
    z.object({
      enabled: key(flag, "False sends no notes. Default: true."),
      applyOn: key(z.array(z.enum(["new", "reset"])), "The commands that bring the notes. Default: both."),
      dailyMemoryDays: key(positive.check(z.maximum(14)), "Days of notes. Default: 2."),
      maxFileBytes: key(positive.check(z.maximum(65_536)), "Bytes loaded from one note. Default: 16384."),
      maxFileChars: key(positive.check(z.maximum(10_000)), "Characters of one note. Default: 1200."),
      maxTotalChars: key(positive.check(z.maximum(50_000)), "Characters of all notes. Default: 2800."),
    }),
    "Daily notes that a bare `/new` or `/reset` puts before the first turn.",
  ),
  contextLimits: key(
    z.object({
      memoryGetMaxChars: key(positive, "Characters in a `memory_get` result. Default: 12000."),
      memoryGetDefaultLines: key(positive, "Lines in a `memory_get` result. Default: 120."),
      postCompactionMaxChars: key(positive, "Characters of AGENTS.md repeated after compaction. Default: 1800."),
      toolResultMaxChars: key(positive, "Characters in a tool result. Default: 16000 to 64000, by window."),
    }),
    "Limits on text that arrives during a session.",
  ),
  compaction: key(
    z.object({ postCompactionSections: key(names, "Titles in AGENTS.md to repeat after compaction. Default: none.") }),
    "Summarising a long session.",
  ),
  heartbeat: key(heartbeat, "Regular check-ins. If any agent has its own block, only such agents run them."),
  promptOverlays: key(
    z.object({
      gpt5: key(
        z.object({ personality: key(z.enum(["friendly", "on", "off"]), "The friendlier tone. Default: friendly.") }),
        "The overlay for GPT-5 models.",
      ),
    }),
    "Built-in provider contributions.",
  ),
  subagents: key(
    z.object({
      delegationMode: key(z.enum(["suggest", "prefer"]), "`prefer` adds the delegation section. Default: suggest."),
      model: key(model, "The model for sub-agents. Default: the parent's."),
      maxSpawnDepth: key(count, "How deep sub-agents may nest. Default: 1."),
      maxChildrenPerAgent: key(positive, "Sub-agents that one session may run at once. Default: 5."),
      maxConcurrent: key(positive, "Sub-agents that the agent may run at once. Default: 8."),
      runTimeoutSeconds: key(count, "Seconds before a sub-agent is stopped; 0 is no limit. Default: 1800."),
    }),
    "Sub-agents.",
  ),
  userTimezone: key(timeZone, "The user's IANA time zone. Without it, dates follow this machine's zone."),
  timeFormat: key(
    z.union([z.enum(["auto", "12", "24"]), z.literal([12, 24])]),
    "The clock in the status card. Default: auto.",
  ),
  sandbox: key(
    z.object({
      mode: key(z.enum(["off", "non-main", "all"]), "Which sessions run commands in bubblewrap. Default: off."),
      scope: key(z.enum(["session", "agent", "shared"]), "Who shares one scratch folder. Default: agent."),
      workspaceAccess: key(z.enum(["none", "ro", "rw"]), "What the sandbox sees of the workspace. Default: none."),
      network: key(flag, "Let sandboxed commands use the network. Default: false."),
    }),
    "The sandbox for commands.",
  ),
  skills: key(names, "The only skills that the agent may use. Default: all."),
  skillsLimits: key(
    z.object({ maxSkillsPromptChars: key(count, "Characters in this agent's skill list.") }),
    "Overrides `skills.limits`.",
  ),
  silentReply: key(
    z.object({
      group: key(z.enum(["allow", "disallow"]), "In groups. Default: allow."),
      internal: key(z.enum(["allow", "disallow"]), "In runs with no channel. Default: allow."),
    }),
    "Whether the model may answer NO_REPLY.",
  ),
  sections: key(sections, "Changes to the prompt's sections."),
  audiences: key(
    z.object({
      owner: key(audience, "The owner, in a direct chat."),
      guest: key(audience, "Anyone else, in a direct chat."),
      user: key(audience, "A user. `files` are the workspace's, and `group:host` stands for the host's tools."),
      group: key(audience, "A group chat, whoever speaks."),
      subagent: key(audience, "A sub-agent."),
      cron: key(audience, "A scheduled run in a session of its own."),
    }),
    "What each audience gets. A list replaces the default one.",
  ),
  tts: key(tts, "Overrides the top-level `tts`."),
  tools: key(tools, "Narrows or overrides the top-level `tools`."),
};

const agent = z.object({
  ...agentKeys,
  id: key(text, "The agent's id. `agents.list` requires it."),
  default: key(flag, "Make this the default agent. Otherwise the first one is."),
});

export const agents = z.object({
  defaults: key(z.object(agentKeys), "Settings for every agent."),
  list: key(
    z.array(agent.check(z.refine((entry) => Boolean(entry.id), 'expected an "id"'))),
    "Agents. Each takes `id`, `default` and every key of `agents.defaults`.",
  ),
  entries: key(z.record(text, agent), "Agents by id, with the same keys as in `agents.list`."),
});
