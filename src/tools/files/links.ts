import { readlinkSync } from "node:fs";
import { dirname, isAbsolute, join, parse, sep } from "node:path";
import { realPathOf } from "../../disk/read.js";
import { statOf } from "../../disk/stamps.js";

const MAX_LINKS = 40;

interface Symlink {
  path: string;
  target: string;
}

function targetOf(path: string): string | undefined {
  try {
    return readlinkSync(path);
  } catch {
    return undefined;
  }
}

/** Follows an absolute path as the kernel would, but on through parts that do not exist. A loop ends at its link. */
export function trace(path: string): { end: string; links: Symlink[] } {
  const links: Symlink[] = [];
  const follow = (start: string, way: string): string => {
    const { root } = parse(way);
    return way
      .slice(root.length)
      .split(sep)
      .reduce(
        (folder, part) => {
          const next = join(folder, part);
          const target = links.length < MAX_LINKS && targetOf(next);
          if (!target) return next;
          links.push({ path: next, target });
          return follow(dirname(next), target);
        },
        isAbsolute(way) ? root : start,
      );
  };
  return { end: follow(sep, path), links };
}

/** Where a path really leads, even if it is a dangling link or its last parts do not exist yet. */
export const realTarget = (path: string): string => (statOf(path) ? realPathOf(path) : trace(path).end);
