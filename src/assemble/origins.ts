import { expandPath, isInside } from "../disk/paths.js";
import { readText, realPathOf } from "../disk/read.js";
import { isCurrent, isGone, type Stamp, stampNow } from "../disk/stamps.js";
import type { Block } from "../ledger/blocks.js";
import type { Origin, Origins } from "../ledger/deletion.js";
import { fileContent } from "../prompt/sections/files.js";
import { credentialsIn } from "../text/credentials.js";
import { passagesOf } from "../text/passages.js";
import { escapeReservedTags } from "../text/quote.js";
import { isUserPath } from "../tools/tool.js";
import type { Reader } from "../workspace/audiences.js";
import { isPrivatePath } from "../workspace/privacy.js";
import type { WorkspaceScan } from "../workspace/scan.js";
import type { Gathered } from "./gather.js";
import type { Sources } from "./sources.js";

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
    const text = isGone(path) ? "" : escapeReservedTags(readText(path, MAX_BYTES, "edges").text);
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
export function originsOf(
  sources: Sources,
  { access, files, user, unreadableSkills }: Gathered,
  blocks: readonly Block[],
): Origins {
  const { setup, reader, privacy } = access;
  const unreadable = [...files.given.flatMap((file) => (file.unreadable ? file.path : [])), ...unreadableSkills];
  const isNamed = (id: string, { name }: { name: string }): boolean => `file:${name}` === id;
  const isWithdrawn = (id: string): boolean =>
    files.withheld.some((one) => one.private && isNamed(id, one.file)) &&
    !files.given.some((file) => isNamed(id, file));
  const sensitivityOf = (path: string): Origin["sensitive"] =>
    reader !== "owner" ? "everything" : isPrivatePath(sources.scan(), path) ? "deletions" : "nothing";
  function textOf(path: string): string | undefined {
    if (isUserPath(path)) return user?.isUnknown ? undefined : (user?.files[path] ?? "");
    return privacy.hides(path) ? "" : currentText(path);
  }

  function originOf({ id, kind, source }: Block): Origin | undefined {
    if (kind === "skill" && source) {
      const path = expandPath(source, setup.home);
      const text = descriptionIn(blocks.find((block) => block.id === id)?.text ?? "");
      return { path, text, sensitive: sensitivityOf(path), content: descriptionIn };
    }
    if (source && isUserPath(source))
      return { path: source, text: textOf(source) ?? "", sensitive: "deletions", content: fileContent };
    if (kind === "file" && source) {
      if (isWithdrawn(id)) return { path: source, text: "", sensitive: "everything", content: fileContent };
      const file = [...files.given, ...files.withheld.map(({ file }) => file)].find((one) => isNamed(id, one));
      return { path: source, text: file?.text ?? "", sensitive: sensitivityOf(source), content: fileContent };
    }
    const { replace = {}, add = [] } = setup.settings.sections ?? {};
    const section = add.find((one) => one.id === id) ?? replace[id];
    if (typeof section !== "object" || !section.file) return undefined;
    const path = expandPath(section.file, setup.home, setup.workspace);
    return { path, text: textOf(path) ?? "", sensitive: sensitivityOf(path), content: (text) => text };
  }
  const isUnreadable = ({ source }: Block): boolean =>
    source !== undefined &&
    (isUserPath(source)
      ? textOf(source) === undefined
      : unreadable.some((path) => isInside(expandPath(source, setup.home), path)));
  return { originOf, textOf, isUnreadable, isWithdrawn };
}

/** The passages of a tool's `text` that came from the file at `path`, and must leave the history if they leave the file. */
export function passagesToWatch(scan: WorkspaceScan, reader: Reader, path: string, text: string): string[] {
  if (isUserPath(path)) return passagesOf(escapeReservedTags(text));
  const watched = isPrivatePath(scan, path) || (reader !== "owner" && isInside(path, realPathOf(scan.folder)));
  // In a program's source, a label such as "password:" is followed by a name and not by a secret.
  if (!watched && !/\.md$/i.test(path)) return [];
  const passages = passagesOf(escapeReservedTags(text)).filter((passage) => watched || credentialsIn(passage).length);
  const whole = (passages.length && currentText(path)) || "";
  return passages.filter((passage) => whole.includes(passage));
}
