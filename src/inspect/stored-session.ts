import type { TurnFacts } from "../session/facts.js";
import type { Entry } from "../session/format.js";
import { resolveSpeaker } from "../session/speaker.js";
import type { SessionState } from "../session/state.js";
import { EMPTY } from "../session/state.js";
import { listSome, ProemError } from "../text/notice.js";
import { word } from "../text/quote.js";
import { sessionKey } from "../turn/session-key.js";
import type { Runtime } from "../turn/turn.js";
import { readerOf } from "../workspace/audiences.js";

/** A stored session. It refuses an unknown key, and a reader whose session it is not. */
export async function storedSession(runtime: Runtime, key: string, facts: TurnFacts = {}): Promise<SessionState> {
  const [sessions, { setup }] = await Promise.all([runtime.sessions(), runtime.sources.current()]);
  const state = await sessions.read(key);
  const reader = readerOf(resolveSpeaker(setup.config, { ...facts, session: key }, state));
  if (state !== EMPTY) return state;
  // The names of the owner's sessions are not for other readers.
  const known = reader === "owner" ? (await sessions.list()).map((one) => word(one.key)) : [];
  const fix = known.length ? `Choose one of: ${listSome(known)}.` : 'Start one with "proem run" or "proem chat".';
  throw new ProemError("unknown-session", `There is no session "${key}". ${fix}`);
}

/** The entries of the session that some facts name or lead to. */
export async function sessionLog(runtime: Runtime, facts: TurnFacts): Promise<{ session: string; entries: Entry[] }> {
  const session = await sessionKey(runtime, facts);
  await storedSession(runtime, session, facts);
  return { session, entries: await (await runtime.sessions()).entries(session) };
}
