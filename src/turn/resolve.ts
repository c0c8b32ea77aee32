import type { Sources } from "../assemble/sources.js";
import { heartbeatPrompt } from "../config/agents.js";
import type { Setup } from "../config/setup.js";
import type { Content } from "../session/attachments.js";
import { readContent } from "../session/attachments.js";
import type { TurnFacts } from "../session/facts.js";
import { CHOICES, surroundingsOf } from "../session/facts.js";
import { resolveSpeaker } from "../session/speaker.js";
import type { SessionState } from "../session/state.js";
import { ProemError } from "../text/notice.js";
import { stated } from "../text/values.js";
import type { TurnInput } from "./turn.js";

const WAKE = "Act on the events above. Tell the user what they need to know.";
const CHOSEN = ["model", "thinking", "reasoning"] as const;

/** A heartbeat, wake-up or job in an existing session runs with the facts of its last turn. A job's own session does not. */
export const inheritsFacts = ({ facts, kind }: SessionState, { trigger = "user" }: TurnFacts): boolean =>
  trigger !== "user" && facts !== undefined && !(trigger === "cron" && kind.type === "job");

/** A choice made in the session stands until the caller asks for something that it did not ask for last time. */
export const overruledChoices = ({ facts: last = {} }: SessionState, given: TurnFacts): (typeof CHOSEN)[number][] =>
  CHOSEN.filter((key) => given[key] !== undefined && given[key] !== last[key]);

export function withChoices(state: SessionState, given: TurnFacts): TurnFacts {
  const overruled = overruledChoices(state, given);
  const standing = CHOSEN.filter((key) => !overruled.includes(key)).map((key) => [key, state.choices[key]]);
  return { ...given, ...stated(Object.fromEntries(standing)) };
}

/** Completes a request from its session, and refuses one by someone whose session it is not. */
export function resolveTurn<Session extends TurnInput["session"]>(
  sources: Sources,
  session: Session,
  { message, ...request }: TurnFacts & { message?: Content },
): TurnInput & { session: Session } {
  const { key, state } = session;
  const { config, settings } = sources.setup;
  const given = {
    ...(inheritsFacts(state, request) && surroundingsOf(state.facts)),
    ...resolveSpeaker(config, { ...request, session: key || undefined }, state),
  };
  const { trigger } = given;
  const usual = trigger === "heartbeat" ? heartbeatPrompt(settings) : trigger === "wake" ? WAKE : "";
  const { text, parts } = readContent(message);
  if (parts && driverName(given, sources.setup) !== "embedded")
    throw new ProemError(
      "unsupported",
      "A harness takes no attachments from Proem. Put the file in the workspace, and name it.",
    );
  return { sources, session, given, facts: withChoices(state, given), message: text || usual, parts };
}

export function driverName({ harness }: TurnFacts, { settings }: Setup): string {
  const name = harness ?? settings.harness ?? "embedded";
  if (CHOICES.harness.some((one) => one === name)) return name;
  throw new ProemError("unknown-harness", `There is no harness "${name}". Use one of: ${CHOICES.harness.join(", ")}.`);
}
