/** The program that the model is told it runs in. */
export interface Host {
  name: string;
  cli: string;
  docsPath?: string;
  docsUrl?: string;
  sourcePath?: string;
  sourceUrl?: string;
  /** The configuration guide, then the reference. */
  configPages?: string[];
  community?: string;
  skillHub?: string;
}

export const HOSTS = {
  proem: { name: "Proem", cli: "proem", configPages: ["configuration.md", "configuration-reference.md"] },
  openclaw: {
    name: "OpenClaw",
    cli: "openclaw",
    docsUrl: "https://docs.openclaw.ai",
    sourceUrl: "https://github.com/openclaw/openclaw",
    configPages: ["docs/gateway/configuration.md", "docs/gateway/configuration-reference.md"],
    community: "https://discord.gg/clawd",
    skillHub: "https://clawhub.ai",
  },
  /** The prompt is only the workspace's. */
  none: { name: "", cli: "" },
} satisfies Record<string, Host>;
