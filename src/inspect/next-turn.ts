import type { AgentCore } from "../runtimes/core.js";
import type { Assembly } from "../runtimes/facade.js";
import type { TurnFacts } from "../runtimes/options.js";
import { placeInSession } from "../runtimes/plan.js";
import { previewTurn } from "../runtimes/preview.js";
import type { Entry, Step } from "../session/record.js";
import { EMPTY, type SessionState } from "../session/state.js";
import { listSome, ProemError } from "../text/notice.js";
import { word } from "../text/quote.js";

export interface ReportFacts extends TurnFacts {
  /** The next message, to count it too. */
  message?: string;
}

export interface NextTurn {
  assembly: Assembly;
  before: SessionState;
  /** What the model would get. Where `runBy` is set, it is what is stored. */
  sent: SessionState;
  step: Step;
  runBy?: string;
  /** The session was told a file that its readers may no longer have. */
  withdraws: boolean;
}

/** Who builds a session's requests and keeps its history, where Proem does not. */
export function runnerOf({ values, items }: SessionState): string | undefined {
  const harness = values.facts?.harness;
  if (harness && harness !== "embedded") return `the ${harness} harness`;
  if (items.some(({ kind }) => kind === "foreign")) return "the calling program";
  return values.harness && !harness ? "a harness" : undefined;
}

export const wasTold = ({ head, told }: SessionState, id: string): boolean =>
  told.has(id) || Boolean(head?.blocks.some((block) => block.id === id));

/** The next turn on the live path. What the caller leaves unsaid stays as it was on the session's last turn. */
export async function nextTurn(core: AgentCore, given: ReportFacts): Promise<NextTurn> {
  const before = given.session ? await (await core.sessions()).read(given.session) : EMPTY;
  const stated = Object.entries(given).filter(([, value]) => value !== undefined);
  const facts: ReportFacts = { ...before.values.facts, ...Object.fromEntries(stated) };
  const { assembly, after, step } = await previewTurn(core, facts);
  const runBy = before.head && runnerOf(before);
  const withdraws = assembly.withdrawn.some((id) => wasTold(before, id));
  return { assembly, before, sent: runBy && !withdraws ? before : after, step, runBy, withdraws };
}

/** A stored session's entries. It refuses an unknown key, and an audience wider than the session's. */
export async function entriesOf(core: AgentCore, key: string, { chat, sender }: TurnFacts = {}): Promise<Entry[]> {
  const sessions = await core.sessions();
  const entries = await sessions.entries(key);
  if (entries.length) {
    placeInSession(await sessions.read(key), { session: key, chat, sender });
    return entries;
  }
  // The names of the owner's sessions are not for other readers.
  const known = chat === "group" || sender === "guest" ? [] : (await sessions.list()).map((one) => word(one.key));
  const fix = known.length ? `Choose one of: ${listSome(known)}.` : 'Start one with "proem run" or "proem chat".';
  throw new ProemError("unknown-session", `There is no session "${key}". ${fix}`);
}
