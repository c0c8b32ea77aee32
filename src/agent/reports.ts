import type { AgentCore } from "../runtimes/core.js";

export type Reports = object;

export const reportsFor = (_core: AgentCore): Reports => ({});
