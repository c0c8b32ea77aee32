import { realPathOf } from "../disk/read.js";
import { checkEach, oneOf } from "../session/checks.js";
import { FORMAT } from "../session/format.js";
import { historyPrefix } from "../session/history-index.js";
import { distanceFromNow } from "../session/jobs.js";
import type { Sessions } from "../session/sessions.js";
import { EMPTY } from "../session/state.js";
import { checkUserId } from "../session/user.js";
import { parseJson } from "../text/json.js";
import { ProemError } from "../text/notice.js";
import { durationMs } from "../text/values.js";
import type { Runtime } from "../turn/turn.js";

const DAY_MS = 86_400_000;
/** The reports of a background run stay for this long. */
const LEFTOVER_MS = 7 * DAY_MS;
/** A conversation that comes back later than this with no key is taken in afresh. */
const INDEX_MS = 30 * DAY_MS;
const LEFTOVER_KEY = /^(heartbeat:\d+|cron:[^:]+:\d+|subagent:[\w-]{36}|conversation:\w{32})$/;

export interface PruneOptions {
  /** Also deletes conversations that have been idle for this long: a span such as `90d`. Default: `storage.retention`. */
  olderThan?: string;
  /** Only this user's. */
  user?: string | number;
  /** Only names what would be deleted. */
  dryRun?: boolean;
}

/** Whether Proem made a session for itself, and nobody has carried on a conversation in it. */
async function isLeftover(sessions: Sessions, key: string, idleMs: number): Promise<boolean> {
  const { kind, turns } = await sessions.read(key);
  // Such a session has no messages. It only leads from a first turn to the second.
  if (kind.type === "external") return turns <= 1 && idleMs > INDEX_MS;
  return kind.type === "subagent" || !(await sessions.entries(key)).some(({ turn }) => turn === "user");
}

function spanMs(span: string): number {
  const ms = typeof span === "string" && /[a-z]$/i.test(span) ? durationMs(span) : Number.NaN;
  if (ms >= 0) return ms;
  throw new ProemError(
    "bad-facts",
    `${JSON.stringify(span)} is no span of time. Write it with its unit, as in "90d" or "12h".`,
  );
}

/** Deletes Proem's own leftovers, and the conversations that are past their time. It gives their keys. */
export async function prune(runtime: Runtime, options: PruneOptions = {}, signal?: AbortSignal): Promise<string[]> {
  checkEach(options, {
    olderThan: (span) => void spanMs(span as string),
    user: checkUserId,
    dryRun: oneOf([true, false]),
  });
  const [sessions, { setup }] = await Promise.all([runtime.sessions(), runtime.sources.current()]);
  const { olderThan = setup.config.storage?.retention, user, dryRun } = options;
  const limitMs = olderThan === undefined ? Number.POSITIVE_INFINITY : spanMs(olderThan);
  // One project's retention must not reach another's conversations in the state folder.
  async function isOwn(key: string): Promise<boolean> {
    if (!sessions.store.shared) return true;
    const { workspace = setup.workspace } = (await sessions.read(key).catch(() => EMPTY)).latest;
    return realPathOf(workspace) === realPathOf(setup.workspace);
  }
  const deleted: string[] = [];
  for (const { key, updatedAt } of await sessions.list(user)) {
    if (signal?.aborted) break;
    const idleMs = Date.now() - updatedAt;
    const mayBeLeftover = idleMs > LEFTOVER_MS && LEFTOVER_KEY.test(key);
    const isPastItsTime = idleMs >= limitMs && (await isOwn(key));
    if (!isPastItsTime && !(mayBeLeftover && (await isLeftover(sessions, key, idleMs).catch(() => false)))) continue;
    // A turn may have come since the list was made.
    const isIdle = async (): Promise<boolean> =>
      (await sessions.read(key).catch(() => EMPTY)).usedAt <= updatedAt + 1000;
    if (dryRun || (await sessions.delete(key, isIdle))) deleted.push(key);
  }
  if (!dryRun && user === undefined)
    await sessions.store.expire?.(historyPrefix(), {
      before: Date.now() - INDEX_MS,
      maxBytes: Number.MAX_SAFE_INTEGER,
    });
  return deleted;
}

/** Prunes, unless some process has done so within a day. */
export async function pruneDaily(runtime: Runtime, signal: AbortSignal): Promise<void> {
  const [{ store, users }, { setup }] = await Promise.all([runtime.sessions(), runtime.sources.current()]);
  const key = `pruned:${setup.agentId}${users.suffix}`;
  const isDue = async (): Promise<boolean> =>
    distanceFromNow((parseJson((await store.get(key)) ?? "") as { at?: number } | undefined)?.at ?? 0) >= DAY_MS;
  if (!(await isDue())) return;
  await store.lock(
    key,
    async (lease) => {
      if (!lease.delete || !(await isDue())) return;
      await prune(runtime, {}, signal);
      if (!signal.aborted) await lease.put(JSON.stringify({ v: FORMAT, at: Date.now() }));
    },
    signal,
  );
}
