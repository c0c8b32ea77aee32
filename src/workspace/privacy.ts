import { basename } from "node:path";
import { isInside } from "../disk/paths.js";
import { realPathOf } from "../disk/read.js";
import { identityOf, statOf } from "../disk/stamps.js";
import { excerptFinder } from "./excerpts.js";
import { isPrivateName, loadWorkspaceFile, PRIVATE_NAMES } from "./file.js";
import { isInMemoryFolder, listNotes, memoryFolders } from "./notes.js";
import type { WorkspaceScan } from "./scan.js";

/** What an audience must not get, judged by the real file and its content, never by the name that it goes under. */
export interface Privacy {
  /** File names, `memory`, `repository` and `extra`, as in the audience table. */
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

export function privacyFor({ folder, files }: WorkspaceScan, allowed: ReadonlySet<string>): Privacy {
  const given = files.filter(({ name, role }) => allowed.has(role ?? name));
  const shared = new Set(given.flatMap((file) => file.identities));
  // SOUL.md linked to AGENTS.md must not cost a sub-agent its AGENTS.md. A private file gets no such benefit.
  const withheld = files.filter(
    (file) =>
      !given.includes(file) && (PRIVATE_NAMES.has(file.name) || !file.identities.some((one) => shared.has(one))),
  );
  const hidden = new Set(withheld.flatMap((file) => file.identities));
  const hidesNotes = !allowed.has("memory");
  const noteFolders = once(() => memoryFolders(folder).flatMap((notes) => [notes, realPathOf(notes)]));
  const notes = once(() => (hidesNotes ? listNotes(folder) : []));
  const noteIdentities = once(() => new Set(notes().flatMap((path) => [statOf(path) ?? []].flat().map(identityOf))));

  const finder = once(() => {
    const secrets = [...withheld, ...notes().map((path) => loadWorkspaceFile(basename(path), path))];
    const open = given.filter((file) => !hides(file.path));
    return excerptFinder(
      secrets.flatMap(({ text }) => text ?? []),
      open.map(({ text }) => text).join("\n"),
    );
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

  return { allowed, hides, leaks: (text) => finder()(text) };
}

/** Whether a path leads to one of the owner's private files or daily notes. */
export function isPrivatePath({ folder, files }: WorkspaceScan, path: string): boolean {
  const real = realPathOf(path);
  return (
    isPrivateName(path) ||
    files.some(({ name, path: own }) => PRIVATE_NAMES.has(name) && realPathOf(own) === real) ||
    isInMemoryFolder(folder, path)
  );
}

/** The names of the files with text that the owner gets and a guest does not. */
export function privateFilesIn({ folder, files }: WorkspaceScan, guestMayHave: ReadonlySet<string>): string[] {
  const names = files.flatMap(({ name, text, role }) => (text && !role ? name : []));
  return [...names, ...(listNotes(folder).length ? ["memory"] : [])].filter((name) => !guestMayHave.has(name));
}
