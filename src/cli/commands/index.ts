import type { Command } from "commander";

/** In the order that help shows them. A run loads only the one that it needs. */
export const COMMANDS: Record<string, () => Promise<{ command: Command }>> = {
  init: () => import("./init.js"),
  render: () => import("./render.js"),
  skills: () => import("./skills.js"),
  run: () => import("./run.js"),
  chat: () => import("./chat.js"),
  sessions: () => import("./sessions.js"),
  context: () => import("./context.js"),
  status: () => import("./status.js"),
  doctor: () => import("./doctor.js"),
  explain: () => import("./explain.js"),
  export: () => import("./export.js"),
  serve: () => import("./serve.js"),
  proxy: () => import("./proxy.js"),
  mcp: () => import("./mcp.js"),
  snapshot: () => import("./snapshot.js"),
};
