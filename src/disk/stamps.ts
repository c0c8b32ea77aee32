import { type Stats, statSync } from "node:fs";
import { codeOf } from "../text/notice.js";

const LENIENT = { throwIfNoEntry: false } as const;

/** Follows links. A path that cannot be reached, for whatever reason, has no stats. */
export function statOf(path: string): Stats | undefined {
  try {
    return statSync(path, LENIENT);
  } catch {
    return undefined;
  }
}

/** Whether a path is known not to exist, as against being out of reach for now. */
export function isGone(path: string): boolean {
  try {
    return !statSync(path, LENIENT);
  } catch (error) {
    return codeOf(error) === "ENOTDIR";
  }
}

/** The same for every link to one file, hard or symbolic. */
export const identityOf = (stats: Stats): string => `${stats.dev}:${stats.ino}`;

/** A path's state, kept to tell later whether it has changed. */
export interface Stamp {
  path: string;
  ino: number;
  size: number;
  ctimeMs: number;
}

export function stamp(path: string, stats: Stats | undefined): Stamp {
  if (!stats) return { path, ino: -1, size: -1, ctimeMs: -1 };
  // A second write within one tick of the file system's clock would leave the time unchanged, so a file that young
  // gets a stamp that matches nothing.
  const tick = stats.ctimeMs % 1000 === 0 ? 2000 : 20;
  const young = Math.abs(Date.now() - stats.ctimeMs) < tick;
  return { path, ino: stats.ino, size: stats.size, ctimeMs: young ? Number.NaN : stats.ctimeMs };
}

export const stampNow = (path: string): Stamp => stamp(path, statOf(path));

export function isCurrent({ path, ino, size, ctimeMs }: Stamp): boolean {
  const stats = statOf(path);
  return stats ? stats.ctimeMs === ctimeMs && stats.ino === ino && stats.size === size : ino === -1;
}
