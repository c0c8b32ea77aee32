import { type Block, type Prompt, toPrompt } from "../ledger/blocks.js";
import { ProemError } from "../text/notice.js";
import { escapeReservedTags, oneLine } from "../text/quote.js";
import { stated } from "../text/values.js";
import { changedSections, type SectionChanges } from "./changes.js";
import { type DynamicFacts, MODES, type PromptMode } from "./facts.js";
import { HOSTS } from "./host.js";
import { assertOwnNames } from "./names.js";
import type { Section } from "./section.js";

export interface PromptInputs extends Partial<DynamicFacts> {
  sections?: SectionChanges;
}

const DEFAULTS: DynamicFacts = {
  mode: "full",
  host: HOSTS.proem,
  directives: true,
  workspace: ".",
  tools: [],
  files: [],
  heartbeatFiles: [],
  skills: [],
  unlistedSkills: 0,
  contribution: {},
  owners: [],
  ownerDisplay: "raw",
  modelAliases: [],
  memoryCitations: "auto",
  delegationMode: "suggest",
  silentInGroups: true,
  silentWithoutChannel: true,
  truncationWarning: "always",
  completionWake: true,
  capabilities: {},
  chat: "direct",
  sender: "owner",
  delivery: "automatic",
  runtime: {},
  thinking: "off",
  reasoning: "off",
};

const NOT_IN_MINIMAL = new Set([
  "memory_recall",
  "self_update",
  "model_aliases",
  "user_identity",
  "output_directives",
  "messaging",
  "silent_replies",
  "heartbeats",
]);

const NEED_DIRECTIVES = new Set(["output_directives", "silent_replies", "voice", "heartbeats", "reasoning"]);
const NEED_HOST = new Set([
  ...NEED_DIRECTIVES,
  ...["identity", "control", "self_update", "model_aliases", "workspace", "documentation", "user_identity"],
  ...["workspace_files", "guest", "runtime"],
]);

/** Whether each mode has the section with an id. */
const IN_MODE: Record<PromptMode, (id: string) => boolean> = {
  full: () => true,
  minimal: (id) => !NOT_IN_MINIMAL.has(id),
  none: (id) => id === "identity",
};

function blocksOf(section: Section, facts: DynamicFacts): Block[] {
  const { id, placement, personal } = section;
  const parts = (section.parts?.(facts) ?? []).map((part): Block => ({ ...part, section: id, placement }));
  const body = escapeReservedTags(section.render(facts) || "").trim();
  if (!body) return parts;
  const title = typeof section.title === "function" ? section.title(facts) : section.title;
  // Replacement text may bring a heading of its own.
  const text = title && !/^##? /.test(body) ? `## ${escapeReservedTags(oneLine(title))}\n${body}` : body;
  return [
    {
      id,
      kind: "section",
      section: id,
      text,
      placement,
      ...(section.once?.(facts) && { once: true }),
      ...(personal && { personal }),
    },
    ...parts,
  ];
}

/** Renders a prompt from explicit inputs. It is pure: it touches no config, file, clock or environment. */
export function buildAgentSystemPrompt(inputs: PromptInputs = {}): Prompt {
  assertOwnNames(inputs);
  const facts: DynamicFacts = { ...DEFAULTS, ...stated(inputs) };
  if (!MODES.includes(facts.mode))
    throw new ProemError("bad-facts", `mode is "${facts.mode}". Use one of: ${MODES.join(", ")}.`);
  const { host } = facts;
  if (host !== HOSTS.none && (!host.name || !host.cli))
    throw new ProemError("bad-facts", "host needs a name and a cli. Give both, or one of HOSTS.");
  facts.host = { ...host, name: oneLine(host.name), cli: oneLine(host.cli) };
  facts.directives &&= Boolean(host.name);
  const unmet = !host.name ? NEED_HOST : facts.directives ? undefined : NEED_DIRECTIVES;
  // An operator who has written a section's text means it to be sent.
  const applies = (id: string): boolean => !unmet?.has(id) || Object.hasOwn(inputs.sections?.replace ?? {}, id);
  const sections = changedSections(inputs.sections ?? {}).filter(({ id }) => IN_MODE[facts.mode](id) && applies(id));
  return toPrompt(sections.flatMap((section) => blocksOf(section, facts)));
}
