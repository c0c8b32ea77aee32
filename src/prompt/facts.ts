import type { Host } from "./host.js";
import type { SkillEntry } from "./skill-list.js";

export const MODES = ["full", "minimal", "none"] as const;
export const THINKING_LEVELS = ["off", "minimal", "low", "medium", "high", "xhigh", "max", "adaptive"] as const;

export type PromptMode = (typeof MODES)[number];
export type ThinkingLevel = (typeof THINKING_LEVELS)[number];

/** What config decides about one agent's prompt. */
export interface PromptSettings {
  /** Sender ids, already hashed where `ownerDisplay` is `hash`. */
  owners: string[];
  ownerDisplay: "raw" | "hash";
  speechHints?: string;
  modelAliases: { alias: string; model: string }[];
  memoryCitations: "auto" | "on" | "off";
  delegationMode: "suggest" | "prefer";
  userTimezone?: string;
  /** Set where the prompt has a Heartbeats section. */
  heartbeatPrompt?: string;
  silentInGroups: boolean;
  silentWithoutChannel: boolean;
  truncationWarning: "off" | "once" | "always";
  /** Whether the end of a background command wakes the session. */
  completionWake: boolean;
}

export interface ContextFile {
  name: string;
  path: string;
  /** Absent for a file that is missing or cannot be used. */
  text?: string;
  unusable?: boolean;
  cut?: boolean;
}

export interface SandboxFacts {
  /** The working directory inside the sandbox. */
  workdir: string;
  workspaceAccess: "none" | "ro" | "rw";
  network: boolean;
  elevated: boolean;
}

export interface ProviderContribution {
  stablePrefix?: string;
  dynamicSuffix?: string;
  sectionOverrides?: Partial<Record<"interaction_style" | "tool_call_style" | "execution_bias", string>>;
}

/** All that a section above the cache boundary may see. Nothing here changes with the channel or the turn. */
export interface StableFacts extends PromptSettings {
  mode: PromptMode;
  host: Host;
  /** Whether the loop acts on reply directives, and has heartbeats and commands. A caller's own may not. */
  directives: boolean;
  workspace: string;
  tools: readonly string[];
  files: readonly ContextFile[];
  skills: readonly SkillEntry[];
  /** Eligible skills that the list had no room for. */
  unlistedSkills: number;
  sandbox?: SandboxFacts;
  contribution: ProviderContribution;
}

export interface ChannelCapabilities {
  /** The channel shows its own approval cards or buttons. */
  approvals?: boolean;
  embeds?: boolean;
  reactions?: "minimal" | "extensive";
}

export interface DynamicFacts extends StableFacts {
  channel?: string;
  capabilities: ChannelCapabilities;
  chat: "direct" | "group";
  sender: "owner" | "guest" | "user";
  /** The rules of the folders in which the session has worked. */
  folderRules?: readonly ContextFile[];
  user?: { timezone?: string; files: readonly ContextFile[] };
  delivery: "automatic" | "message-tool";
  group?: { name?: string; description?: string };
  extraContext?: string;
  /** The calling program's own system text. */
  instructions?: string;
  heartbeatFiles: readonly ContextFile[];
  runtime: { os?: string; node?: string; model?: string; repoRoot?: string };
  thinking: ThinkingLevel;
  reasoning: "off" | "on" | "stream";
}
