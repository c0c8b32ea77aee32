import { rm } from "node:fs/promises";
import { isFor } from "../background/fire-job.js";
import { type Post, readPosts, updatePosts } from "../net/posts.js";
import { historyPrefix } from "../session/history-index.js";
import { type Job, readAgenda, updateAgenda } from "../session/jobs.js";
import { checkUserId } from "../session/user.js";
import { scratchOfUser } from "../tools/sandbox-facts.js";
import type { Runtime } from "../turn/turn.js";

/** The keys and the names of what was deleted. */
export interface Forgotten {
  sessions: string[];
  files: string[];
}

/** Deletes a session, and stops its sub-agents. Its background commands and its jobs go on. */
export async function deleteSession(runtime: Runtime, key: string, wanted?: () => Promise<boolean>): Promise<boolean> {
  if (wanted && !(await wanted())) return false;
  for (const child of (await runtime.background()).children)
    if (child.status === "running" && (child.session === key || child.requester === key)) child.stop();
  runtime.pauses.forget(key);
  return (await runtime.sessions()).delete(key, wanted);
}

/** Deletes all that is stored of a user. If it is cut short, to call it again finishes it. */
export async function forget(runtime: Runtime, given: string | number): Promise<Forgotten> {
  checkUserId(given, "The user's id");
  const [id, sessions, { setup }] = [String(given), await runtime.sessions(), await runtime.sources.current()];
  const { store, users } = sessions;
  const isTheirs = (job: Job): boolean => job.origin.facts.user?.id === id && (!store.shared || isFor(setup, job));
  const deleted: string[] = [];
  // Files that cannot be read must go too.
  const files = Object.keys(await users.read(id).catch(() => ({})));
  for (let done = false; !done; ) {
    const claimed = await users.claimed(id);
    // This includes what an earlier call deleted.
    const gone: string[] = [];
    for (const key of new Set(claimed)) {
      await sessions.whenFree(key);
      if (await deleteSession(runtime, key, () => sessions.isUsers(key, id))) deleted.push(key);
      if (!(await sessions.read(key)).turns) gone.push(key);
    }
    if ((await readAgenda(store, setup.agentId)).jobs.some(isTheirs))
      await updateAgenda(store, setup.agentId, (agenda) => {
        agenda.jobs = agenda.jobs.filter((job) => !isTheirs(job));
      });
    const isForThem = ({ about }: Post): boolean => gone.includes(about.session);
    const owner = setup.agentId + users.suffix;
    if ((await readPosts(store, owner)).some(isForThem))
      await updatePosts(store, owner, (posts) => posts.filter((post) => !isForThem(post)));
    await store.expire?.(historyPrefix(users.hashOf(id)), { before: 0, maxBytes: 0 });
    await rm(scratchOfUser(setup, id), { recursive: true, force: true });
    done = await users.delete(id, claimed.length);
  }
  return { sessions: deleted, files };
}
