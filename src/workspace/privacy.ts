import { basename } from "node:path";
import { isInside } from "../disk/paths.js";
import { realPathOf } from "../disk/read.js";
import { identityOf, statOf } from "../disk/stamps.js";
import { listNotes, memoryFolders } from "./notes.js";
import { loadWorkspaceFile, type WorkspaceScan } from "./scan.js";

const PRIVATE = new Set(["USER.md", "MEMORY.md", "BOOTSTRAP.md"]);
/** Shorter lines, such as "- none", turn up in unrelated files by chance. */
const TELLING_LINE = 10;

/** What an audience must not get, judged by the real file and its content, never by the name that it goes under. */
export interface Privacy {
  /** File names, `memory` and `extra`, as in the audience table. */
  allowed: ReadonlySet<string>;
  /** Whether a path leads to a withheld file, through any kind of link. */
  hides(path: string): boolean;
  /** Whether a text repeats a withheld file, or one of its lines. */
  leaks(text: string): boolean;
}

function once<T>(make: () => T): () => T {
  let made: { value: T } | undefined;
  return () => {
    made ??= { value: make() };
    return made.value;
  };
}

const linesOf = (text = ""): string[] => text.split("\n").map((line) => line.trim());

export function privacyFor({ folder, files }: WorkspaceScan, allowed: ReadonlySet<string>): Privacy {
  const given = files.filter(({ name }) => allowed.has(name));
  const shared = new Set(given.flatMap((file) => file.identities));
  // SOUL.md linked to AGENTS.md must not cost a sub-agent its AGENTS.md. A private file gets no such benefit.
  const withheld = files.filter(
    ({ name, identities }) => !allowed.has(name) && (PRIVATE.has(name) || !identities.some((one) => shared.has(one))),
  );
  const hidden = new Set(withheld.flatMap((file) => file.identities));
  const hidesNotes = !allowed.has("memory");
  const noteFolders = once(() => memoryFolders(folder).map(realPathOf));
  const notes = once(() => (hidesNotes ? listNotes(folder) : []));
  const noteIdentities = once(() => new Set(notes().flatMap((path) => [statOf(path) ?? []].flat().map(identityOf))));

  const secrets = once(() => {
    const all = [...withheld, ...notes().map((path) => loadWorkspaceFile(basename(path), path))];
    const open = new Set(given.filter((file) => !hides(file.path)).flatMap((file) => linesOf(file.text)));
    const telling = (line: string): boolean => /[\p{L}\p{N}]/u.test(line) && !line.startsWith("#") && !open.has(line);
    const texts = all.flatMap(({ text }) => (linesOf(text).some(telling) ? (text?.trim() ?? []) : []));
    return {
      texts,
      lines: new Set(texts.flatMap(linesOf).filter((line) => line.length >= TELLING_LINE && telling(line))),
    };
  });

  function hides(path: string): boolean {
    if (!hidden.size && !hidesNotes) return false;
    const stats = statOf(path);
    if (stats && hidden.has(identityOf(stats))) return true;
    if (!hidesNotes) return false;
    const real = realPathOf(path);
    if (noteFolders().some((notesFolder) => isInside(real, notesFolder) || isInside(path, notesFolder))) return true;
    return Boolean(stats && stats.nlink > 1 && noteIdentities().has(identityOf(stats)));
  }

  return {
    allowed,
    hides,
    leaks(text) {
      const { texts, lines } = secrets();
      const plain = text.replace(/\r\n?/g, "\n");
      return texts.some((secret) => plain.includes(secret)) || linesOf(plain).some((line) => lines.has(line));
    },
  };
}
