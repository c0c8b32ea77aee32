import type { Notice } from "../text/notice.js";

export interface Handler {
  /** The plugin or hook that it belongs to, as notices name it. */
  owner: string;
  path: string;
  call(...args: unknown[]): unknown;
}

/** What the enabled plugins and hooks have registered. */
export interface Extensions {
  skillFolders: string[];
  bootstrap: Handler[];
  beforePromptBuild: (Handler & { priority: number; seesConversation: boolean })[];
  providers: (Handler & { ids: string[] })[];
  notices: Notice[];
}

export const isBootstrapEvent = (event: string): boolean => event === "agent" || event === "agent:bootstrap";

export const noExtensions = (): Extensions => ({
  skillFolders: [],
  bootstrap: [],
  beforePromptBuild: [],
  providers: [],
  notices: [],
});

export const hasPromptHooks = ({ bootstrap, beforePromptBuild, providers }: Extensions): boolean =>
  bootstrap.length + beforePromptBuild.length + providers.length > 0;
