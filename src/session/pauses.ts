const MAX_SESSIONS = 10_000;
/** One or two other sessions may be one-off runs, which keep nothing cached for long. */
const SHARING_SESSIONS = 3;

interface Watched {
  /** When its cache should be renewed, if at all. */
  dueAt: number;
  head: string;
  /** Its head's count of users when its last turn ended. */
  users: number;
  /** It has been idle for long enough to be due. */
  paused?: boolean;
}

/** The sessions that this process has run turns in, and whose caches could be renewed while they pause. */
export class Pauses {
  readonly #sessions = new Map<string, Watched>();
  /** By the key of a head, the session that used it last, and how often that has changed. */
  readonly #heads = new Map<string, { session: string; users: number }>();
  /** How many schedulers in this process are sending the renewals. */
  warmers = 0;
  #paused = 0;
  #returned = 0;

  /** Notes a turn that has ended. */
  watch(session: string, head: string, dueAt: number): void {
    if (this.#sessions.get(session)?.paused) this.#returned++;
    this.#sessions.delete(session);
    const last = this.#heads.get(head);
    const users = (last?.users ?? 0) + (last?.session === session ? 0 : 1);
    this.#sessions.set(session, { head, users, dueAt });
    if (this.#sessions.size > MAX_SESSIONS) this.#sessions.delete(this.#sessions.keys().next().value ?? "");
    if (this.#heads.size > MAX_SESSIONS) this.#heads.clear();
    this.#heads.set(head, { session, users });
  }

  /** Gives up on a session, until its next turn. */
  forget(session: string): void {
    this.#sessions.delete(session);
  }

  /** Up to `most` sessions that are due. None is due again until `postpone` or its next turn. */
  takeDue(now: number, most: number): string[] {
    const due = [...this.#sessions].filter(([, { dueAt }]) => dueAt <= now).slice(0, most);
    for (const [, watched] of due) {
      if (!watched.paused) this.#paused++;
      Object.assign(watched, { paused: true, dueAt: Number.POSITIVE_INFINITY });
    }
    return due.map(([session]) => session);
  }

  postpone(session: string, dueAt: number): void {
    const watched = this.#sessions.get(session);
    if (watched) watched.dueAt = Math.min(watched.dueAt, dueAt);
  }

  /** Whether other sessions have used this one's head since, and so keep that much cached. */
  sharesHead(session: string): boolean {
    const { head = "", users = 0 } = this.#sessions.get(session) ?? {};
    return (this.#heads.get(head)?.users ?? 0) - users >= SHARING_SESSIONS;
  }

  /** An owner nearly always comes back, and most of a shop's customers do not. */
  get awayOdds(): number {
    return (this.#paused - this.#returned) / (this.#returned + 1);
  }
}
