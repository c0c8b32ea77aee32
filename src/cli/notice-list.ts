import type { Notice } from "../text/notice.js";
import { aside, printNotice } from "./output.js";

const MOST_OF_A_KIND = 20;

/** A thousand notices of one kind, as a large skill library gives, would bury the few of any other. */
export function printNotices(notices: readonly Notice[]): void {
  const counts = new Map<string, number>();
  for (const notice of notices) {
    const kind = `${notice.level} notices with the code ${notice.code}`;
    const count = (counts.get(kind) ?? 0) + 1;
    counts.set(kind, count);
    if (count <= MOST_OF_A_KIND) printNotice(notice);
  }
  for (const [kind, count] of counts) {
    if (count > MOST_OF_A_KIND) aside(`There are ${count} ${kind} in all. --json gives every one.`);
  }
}
