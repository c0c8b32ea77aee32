import { setTimeout as sleep } from "node:timers/promises";
import { onTestFinished, vi } from "vitest";
import { numbered, setClock, startAgent } from "../support/agent.js";

export const [MINUTE, HOUR] = [60_000, 3_600_000];

export const pass = (ms) => vi.setSystemTime(Date.now() + ms);

/** Waits for a scheduler to have looked at the clock. */
export const tick = () => sleep(800);

/** An agent whose clock stands still, with a prompt of the usual size and, unless `files` gives it one, no heartbeat. */
export async function startClocked({ files, ...options } = {}) {
  setClock("2027-03-01T06:00:00Z");
  const t = await startAgent({
    files: { "AGENTS.md": numbered(300, "Rule"), "HEARTBEAT.md": "", ...files },
    ...options,
  });
  onTestFinished(() => t.agent.close());
  return t;
}

export const isLong = ({ raw }) => /"ttl":"(1h|12h)"|"prompt_cache_retention":"24h"/.test(raw);

export const isWarming = ({ body }) => body.max_tokens === 0 || body.prompt_cache_options?.prewarm === true;

/** The share of a request that the provider read from its cache. */
export const hit = ({ usage }) => usage.cached / usage.input;
