import type { Section } from "../section.js";
import * as channel from "./channel.js";
import * as conduct from "./conduct.js";
import * as environment from "./environment.js";
import * as files from "./files.js";
import * as host from "./host.js";
import { skills } from "./skills.js";
import * as tools from "./tooling.js";

/** Every section, in the prompt's order. */
export const SECTIONS: readonly Section[] = [
  conduct.identity,
  tools.tooling,
  tools.delegation,
  conduct.interactionStyle,
  conduct.toolCallStyle,
  conduct.executionBias,
  conduct.providerPrefix,
  conduct.safety,
  skills,
  tools.memoryRecall,
  host.control,
  host.selfUpdate,
  host.modelAliases,
  environment.workspace,
  host.documentation,
  environment.sandbox,
  environment.userIdentity,
  environment.dateTime,
  channel.outputDirectives,
  files.workspaceFiles,
  files.projectContext,
  // The cache boundary.
  files.heartbeatFile,
  files.truncationWarning,
  conduct.instructions,
  tools.approvals,
  channel.embed,
  channel.messaging,
  channel.silentReplies,
  channel.voice,
  channel.groupContext,
  channel.guest,
  channel.reactions,
  conduct.providerSuffix,
  channel.heartbeats,
  host.runtime,
  host.reasoning,
  files.folderRules,
  files.user,
];
