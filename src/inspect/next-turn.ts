import type { Assembly } from "../assemble/assemble.js";
import type { TurnFacts } from "../session/facts.js";
import { checkFacts, surroundingsOf } from "../session/facts.js";
import type { Step } from "../session/format.js";
import { EMPTY, type SessionState, stateAfter } from "../session/state.js";
import { stated } from "../text/values.js";
import { previewTurn } from "../turn/preview.js";
import { driverName } from "../turn/resolve.js";
import type { PreviewOptions, Runtime } from "../turn/turn.js";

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

/** The id of a block that a session was told, and that its readers may no longer have. */
export const withdrawnBlock = ({ head, told }: SessionState, { origins }: Assembly): string | undefined =>
  [...(head?.blocks ?? []), ...told.values()].find(({ id }) => origins.isWithdrawn(id))?.id;

/** Previews a session's next turn. A fact that the caller leaves out stays as it was on the session's last turn. */
export async function nextTurn(runtime: Runtime, given: ReportFacts, options?: PreviewOptions): Promise<NextTurn> {
  checkFacts(given);
  const stored = given.session ? await (await runtime.sessions()).read(given.session) : EMPTY;
  const request = { ...surroundingsOf(stored.facts), ...stated(given) };
  const { assembly, step, turn } = await previewTurn(runtime, request, options);
  const before = turn.session.state;
  const withdraws = Boolean(step.rebase?.deleted || withdrawnBlock(before, assembly));
  const sent = stateAfter(before, step);
  if (before.kind.type === "external")
    return {
      assembly,
      before,
      sent: withdraws ? sent : before,
      step,
      runBy: "the calling program",
      withdraws,
    };
  const driver = driverName(turn.facts, turn.sources.setup);
  const runBy = driver === "embedded" ? undefined : `the ${driver} harness`;
  return { assembly, before, sent, step, runBy, withdraws };
}
