import type { Setup } from "../config/setup.js";
import type { Backend, ExternalHarness } from "./harness/backend.js";
import type { Harness } from "./turn.js";

/** Each is loaded when it is first used. */
const EXTERNAL: Record<Backend["name"], () => Promise<{ harness: ExternalHarness }>> = {
  codex: () => import("./codex/codex.js"),
  claude: () => import("./cli-harness/claude.js"),
  gemini: () => import("./cli-harness/gemini.js"),
};

export const loadHarness = async (name: string): Promise<ExternalHarness> =>
  (await EXTERNAL[name as Backend["name"]]()).harness;

export const HARNESSES: Record<string, () => Promise<Harness>> = {
  embedded: async () => (await import("./embedded.js")).embedded,
  ...Object.fromEntries(Object.keys(EXTERNAL).map((name) => [name, async () => (await loadHarness(name)).run])),
};

/** Throws where a harness's program is absent, with the way to install it. */
export async function findHarness(setup: Setup, name: string): Promise<void> {
  if (name === "embedded") return;
  const { Program } = await import("./harness/program.js");
  new Program((await loadHarness(name)).backend, setup);
}
