import type { AgentCore } from "../runtimes/core.js";
import type { Assembly } from "../runtimes/facade.js";
import { checkFacts, stated, surroundingsOf } from "../runtimes/fact-table.js";
import type { TurnFacts } from "../runtimes/options.js";
import { type PreviewedTurn, previewTurn } from "../runtimes/preview.js";
import { harnessOf } from "../runtimes/run.js";
import { resolveSpeaker } from "../runtimes/speaker.js";
import type { Entry, Step } from "../session/record.js";
import { EMPTY, type SessionState } from "../session/state.js";
import { listSome, ProemError } from "../text/notice.js";
import { word } from "../text/quote.js";
import { readerOf } from "../workspace/audiences.js";

export interface ReportFacts extends TurnFacts {
  /** The next message, to count it too. */
  message?: string;
}

export interface NextTurn {
  assembly: Assembly;
  before: SessionState;
  /** What the model would get. For a history that the caller keeps, it is what is stored. */
  sent: SessionState;
  step: Step;
  /** Who builds the requests, where Proem does not. */
  runBy?: string;
  /** The session was told text that its readers may no longer have. */
  withdraws: boolean;
}

export const keptByCaller = ({ items }: SessionState): boolean => items.some(({ kind }) => kind === "foreign");

export const wasTold = ({ head, told }: SessionState, id: string): boolean =>
  told.has(id) || Boolean(head?.blocks.some((block) => block.id === id));

/** Codex's preview asks Codex for its settings, and Codex writes files when it starts. This assumes its defaults. */
async function previewUnstarted(core: AgentCore, facts: ReportFacts, harness: string): Promise<PreviewedTurn> {
  const { previewScene, sceneFor } = await import("../runtimes/harness/preview.js");
  return previewScene({ ...(await sceneFor(core, facts)), portable: (inputs) => inputs }, harness);
}

/** The next turn on the live path. What the caller leaves unsaid stays as it was on the session's last turn. */
export async function nextTurn(core: AgentCore, given: ReportFacts, { startHarness = true } = {}): Promise<NextTurn> {
  const before = given.session ? await (await core.sessions()).read(given.session) : EMPTY;
  checkFacts(given);
  const facts: ReportFacts = { ...surroundingsOf(before.values.facts), ...stated(given) };
  const harness = harnessOf(facts, (await core.sources()).setup);
  const embedded = harness === "embedded";
  const { assembly, after, step } = await (embedded || startHarness
    ? previewTurn(core, facts)
    : previewUnstarted(core, facts, harness));
  const withdraws = Boolean(step.rebase?.deleted) || assembly.withdrawn.some((id) => wasTold(before, id));
  if (keptByCaller(before))
    return { assembly, before, sent: withdraws ? after : before, step, runBy: "the calling program", withdraws };
  return { assembly, before, sent: after, step, runBy: embedded ? undefined : `the ${harness} harness`, withdraws };
}

/** A stored session's entries. It refuses an unknown key, and a reader whose session it is not. */
export async function entriesOf(core: AgentCore, key: string, facts: TurnFacts = {}): Promise<Entry[]> {
  const [sessions, { setup }] = await Promise.all([core.sessions(), core.sources()]);
  const entries = await sessions.entries(key);
  const reader = readerOf(resolveSpeaker(setup.config, { ...facts, session: key }, (await sessions.read(key)).values));
  if (entries.length) return entries;
  // The names of the owner's sessions are not for other readers.
  const known = reader === "owner" ? (await sessions.list()).map((one) => word(one.key)) : [];
  const fix = known.length ? `Choose one of: ${listSome(known)}.` : 'Start one with "proem run" or "proem chat".';
  throw new ProemError("unknown-session", `There is no session "${key}". ${fix}`);
}
