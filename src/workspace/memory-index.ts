import { join, relative, sep } from "node:path";
import { faultNotice } from "../disk/faults.js";
import { assertMarkdownTarget, namesIn, readText, spellings } from "../disk/read.js";
import { isCurrent, type Stamp, stampNow } from "../disk/stamps.js";
import type { Notice } from "../text/notice.js";
import { createIndex } from "../text/search.js";
import { listNotes } from "./notes.js";

const MAX_FILE_BYTES = 16 * 1024 * 1024;
const PASSAGE_CHARS = 700;

export interface Passage {
  id: number;
  /** Relative to the workspace. */
  path: string;
  from: number;
  to: number;
  heading: string;
  text: string;
}

export interface MemoryHit extends Omit<Passage, "id"> {
  /** From 0 to 1, where the best hit has 1. */
  score: number;
}

/** Runs of whole lines, split at headings and at a size that can be shown in full. */
function passagesOf(text: string): Omit<Passage, "id" | "path">[] {
  const passages: Omit<Passage, "id" | "path">[] = [];
  let heading = "";
  for (const [index, line] of text.split("\n").entries()) {
    if (!line.trim()) continue;
    const title = /^#{1,6}\s+(.*)/.exec(line)?.[1];
    const last = passages.at(-1);
    const onlyHeading = last && last.from === last.to && last.text.startsWith("#");
    heading = title ?? heading;
    if (last && (onlyHeading || (title === undefined && last.text.length + line.length < PASSAGE_CHARS))) {
      last.text += "\n".repeat(index + 1 - last.to) + line;
      last.to = index + 1;
    } else passages.push({ from: index + 1, to: index + 1, heading, text: line });
  }
  return passages;
}

/** A search index over MEMORY.md and `memory/`. Each search first takes in whatever has changed on disk. */
export class MemoryIndex {
  readonly #workspace: string;
  readonly #index = createIndex<Passage>({ text: 1, heading: 0.5, path: 0.5 });
  readonly #passages = new Map<number, Passage>();
  readonly #files = new Map<string, { stamp: Stamp; ids: number[]; fault?: Notice }>();
  #folders: Stamp[] = [];
  #paths: string[] = [];
  #nextId = 0;

  constructor(workspace: string) {
    this.#workspace = workspace;
  }

  #forget(path: string): void {
    for (const id of this.#files.get(path)?.ids ?? []) {
      this.#index.remove(this.#passages.get(id) as Passage);
      this.#passages.delete(id);
    }
    this.#files.delete(path);
  }

  #learn(file: string): void {
    const stamp = stampNow(file);
    const path = relative(this.#workspace, file).replaceAll(sep, "/");
    try {
      assertMarkdownTarget(file);
      const passages = passagesOf(readText(file, MAX_FILE_BYTES).text).map((one) => ({
        ...one,
        path,
        id: this.#nextId++,
      }));
      for (const passage of passages) this.#passages.set(passage.id, passage);
      this.#index.addAll(passages);
      this.#files.set(file, { stamp, ids: passages.map(({ id }) => id) });
    } catch (error) {
      this.#files.set(file, { stamp, ids: [], fault: faultNotice(file, error) });
    }
  }

  #refresh(): void {
    const workspace = this.#workspace;
    if (!this.#folders.length || !this.#folders.every(isCurrent)) {
      this.#folders = [stampNow(workspace)];
      const main = spellings(namesIn(workspace), "MEMORY.md").map((name) => join(workspace, name));
      this.#paths = [...main, ...listNotes(workspace, this.#folders)];
      const present = new Set(this.#paths);
      for (const path of this.#files.keys()) if (!present.has(path)) this.#forget(path);
    }
    for (const path of this.#paths) {
      const known = this.#files.get(path);
      if (known && isCurrent(known.stamp)) continue;
      this.#forget(path);
      this.#learn(path);
    }
  }

  /** `hides` is asked about each hit's file. `notices` names the files that could not be searched. */
  search(
    query: string,
    limit: number,
    hides: (path: string) => boolean = () => false,
  ): { hits: MemoryHit[]; notices: Notice[] } {
    this.#refresh();
    const hits: MemoryHit[] = [];
    let best: number | undefined;
    for (const result of this.#index.search(query)) {
      if (hits.length >= limit) break;
      const { id: _, ...passage } = this.#passages.get(result.id) as Passage;
      if (hides(join(this.#workspace, passage.path))) continue;
      best ??= result.score;
      hits.push({ ...passage, score: result.score / best });
    }
    return { hits, notices: [...this.#files].flatMap(([path, { fault }]) => (fault && !hides(path) ? fault : [])) };
  }
}

const MAX_INDEXES = 16;
const indexes = new Map<string, MemoryIndex>();

export function memoryIndexFor(workspace: string): MemoryIndex {
  const index = indexes.get(workspace) ?? new MemoryIndex(workspace);
  indexes.delete(workspace);
  indexes.set(workspace, index);
  if (indexes.size > MAX_INDEXES) indexes.delete(indexes.keys().next().value ?? "");
  return index;
}
