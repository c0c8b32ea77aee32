/** Whether HEARTBEAT.md holds anything besides headings, links to the docs, comments, rules and empty list items. */
export const hasHeartbeatTask = (text = ""): boolean =>
  text
    .replace(/^---\n\w[\w-]*:.*\n(?:(?:\w[\w-]*:|[ \t]).*\n)*---$/my, "")
    .replace(/(?:<|&lt;)!--[\s\S]*?(?:-->|$)/g, "")
    .replace(/^[ \t]*(?:[-*+][ \t]+)?\[[^\]\n]*\]\((?:\/|https:\/\/docs\.openclaw\.ai)[^)\s]*\)[ \t]*$/gm, "")
    .split("\n")
    .some(
      (line) => !/^(?:#+(?:\s.*)?|(?:[-*+]|\d+\.)\s*(?:\[[ xX]?\])?|[-*_=]{3,}|(?:```|~~~)\w*|)$/.test(line.trim()),
    );
