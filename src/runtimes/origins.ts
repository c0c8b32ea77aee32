import { expandPath, isInside } from "../disk/paths.js";
import { readText, realPathOf } from "../disk/read.js";
import { isCurrent, type Stamp, stampNow } from "../disk/stamps.js";
import type { Block } from "../prompt/blocks.js";
import { fileContent } from "../prompt/sections/files.js";
import type { Files, Origin } from "../session/deletion.js";
import type { Quotes } from "../session/record.js";
import { passagesOf } from "../text/passages.js";
import { seal } from "../text/quote.js";
import { isPrivatePath } from "../workspace/privacy.js";
import type { Gathered } from "./gather.js";

const MAX_BYTES = 32 * 1024 * 1024;
const MAX_CACHED_CHARS = 8_000_000;

const cache = new Map<string, { stamp: Stamp; text: string }>();
let cachedChars = 0;

/** A file's text as the model would get it: empty if the file is gone, and undefined if it cannot be read. */
function currentText(path: string): string | undefined {
  const known = cache.get(path);
  if (known && isCurrent(known.stamp)) return known.text;
  const stamp = stampNow(path);
  try {
    const text = stamp.ino < 0 ? "" : seal(readText(path, MAX_BYTES, "edges").text);
    if (cachedChars > MAX_CACHED_CHARS) cache.clear();
    cachedChars = (cache.size ? cachedChars : 0) + text.length;
    cache.set(path, { stamp, text });
    return text;
  } catch {
    return undefined;
  }
}

const descriptionIn = (entry: string): string => /<description>(.*)<\/description>/.exec(entry)?.[1] ?? "";

/** Tells the ledger which files stand behind a prompt, and whose text must not outlive its deletion. */
export function filesBehind({ setup, reader, privacy, files, scan }: Gathered, blocks: readonly Block[]): Files {
  const sensitivityOf = (path: string): Origin["sensitive"] =>
    reader !== "owner" ? "everything" : isPrivatePath(scan, path) ? "deletions" : "nothing";
  const textOf = (path: string): string | undefined => (privacy.hides(path) ? "" : currentText(path));

  function originOf({ id, kind, source }: Block): Origin | undefined {
    if (kind === "skill" && source) {
      const path = expandPath(source, setup.home);
      const text = descriptionIn(blocks.find((block) => block.id === id)?.text ?? "");
      return { path, text, sensitive: sensitivityOf(path), content: descriptionIn };
    }
    if (kind === "file" && source) {
      const named = ({ name }: { name: string }): boolean => `file:${name}` === id;
      const withheld = files.withheld.find(({ file }) => named(file));
      const given = files.given.find(named);
      const sensitive = !given && withheld?.private ? "everything" : sensitivityOf(source);
      const text = (given ?? (withheld?.private ? undefined : withheld?.file))?.text ?? "";
      return { path: source, text, sensitive, content: fileContent };
    }
    const { replace = {}, add = [] } = setup.settings.sections ?? {};
    const section = add.find((one) => one.id === id) ?? replace[id];
    if (typeof section !== "object" || !section.file) return undefined;
    const path = expandPath(section.file, setup.home, setup.workspace);
    return { path, text: textOf(path) ?? "", sensitive: sensitivityOf(path), content: (text) => text };
  }
  return { originOf, textOf };
}

/** A session's quotes of a file, once `text` from it has gone into the history. It is empty if they stay as they are. */
export function withQuote(
  quotes: Quotes,
  { setup, reader, scan }: Pick<Gathered, "setup" | "reader" | "scan">,
  path: string,
  text: string,
): Quotes {
  const watched = isPrivatePath(scan, path) || (reader !== "owner" && isInside(path, realPathOf(setup.workspace)));
  const whole = (watched && currentText(path)) || "";
  const known = quotes[path] ?? [];
  const all = new Set([...known, ...(whole ? passagesOf(seal(text)) : []).filter((one) => whole.includes(one))]);
  return all.size > known.length ? { [path]: [...all] } : {};
}
