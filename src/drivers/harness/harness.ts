import type { HarnessName } from "../../config/harness-names.js";

/** What Proem knows of another agent program. */
export interface Harness {
  /** Its command, and its key under `harnesses` in the config. */
  name: HarnessName;
  title: string;
  npmPackage: string;
  /** The oldest release on which Proem's routing and switches were checked. */
  oldest: string;
  /** The providers whose models it runs. The first is the usual one. */
  providers: [string, ...string[]];
  /** Proem's tools that its own make needless. */
  standsInFor: string[];
  /** Its threads keep the tools that they began with. */
  fixedTools: boolean;
  /** It cuts the middle out of a tool's result that is longer than this. */
  maxResultChars?: number;
  /** What one of Proem's tools is called there. */
  toolName(name: string): string;
}
