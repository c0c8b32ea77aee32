import { readFileSync } from "node:fs";
import { join, relative, sep } from "node:path";
import { deserialize, serialize } from "node:v8";
import { LRUCache } from "lru-cache";
import { errorNotice } from "../disk/errors.js";
import { sha256 } from "../disk/hash.js";
import { assertMarkdownTarget, readText, spellingsIn } from "../disk/read.js";
import { isCurrent, type Stamp, stampNow } from "../disk/stamps.js";
import { writeAtomically } from "../disk/write.js";
import type { MemoryHit, Passage } from "../search/passages.js";
import { searchableText, splitPassages } from "../search/passages.js";
import { Postings } from "../search/postings.js";
import type { Notice } from "../text/notice.js";
import { listNotes } from "./notes.js";

const MAX_FILE_BYTES = 16 * 1024 * 1024;
/** Raise this when passages or their words are found in a new way. */
const STORED_FORMAT = 1;
/** Fewer changed files than this are quicker to index again than the index is to store. */
const WORTH_STORING = 50;

/** A file's passages have the `count` ids from `firstId`. */
interface Indexed {
  stamp: Stamp;
  firstId: number;
  count: number;
  fault?: Notice;
}

function readPassages(file: string): Passage[] {
  assertMarkdownTarget(file);
  return splitPassages(readText(file, MAX_FILE_BYTES).text);
}

/** A search index over MEMORY.md and `memory/`. Each search first takes in whatever has changed on disk. */
class MemoryIndex {
  readonly #workspace: string;
  #postings = new Postings();
  #files = new Map<string, Indexed>();
  #folders: Stamp[] = [];
  #paths: string[] = [];
  #unstored = 0;

  constructor(workspace: string) {
    this.#workspace = workspace;
  }

  #shortPath(file: string): string {
    return relative(this.#workspace, file).replaceAll(sep, "/");
  }

  #forget(file: string): void {
    const { firstId = 0, count = 0 } = this.#files.get(file) ?? {};
    this.#postings.remove(firstId, count);
    this.#files.delete(file);
    this.#unstored++;
  }

  #learn(file: string): void {
    this.#forget(file);
    const entry: Indexed = { stamp: stampNow(file), firstId: this.#postings.lengths.length, count: 0 };
    this.#files.set(file, entry);
    try {
      const path = this.#shortPath(file);
      const passages = readPassages(file);
      for (const passage of passages) this.#postings.add(searchableText(path, passage));
      entry.count = passages.length;
    } catch (error) {
      entry.fault = errorNotice(file, error);
    }
  }

  #refresh(): void {
    const workspace = this.#workspace;
    const { lengths } = this.#postings;
    // Removed passages stay in the lists, so the index starts afresh once they are most of it.
    if (lengths.filter(Boolean).length < lengths.length / 2 - WORTH_STORING)
      [this.#postings, this.#files] = [new Postings(), new Map()];
    if (!this.#folders.length || !this.#folders.every(isCurrent)) {
      this.#folders = [stampNow(workspace)];
      this.#paths = [...listNotes(workspace, this.#folders), ...spellingsIn(workspace, "MEMORY.md")];
      const present = new Set(this.#paths);
      for (const file of this.#files.keys()) if (!present.has(file)) this.#forget(file);
    }
    for (const file of this.#paths) {
      const known = this.#files.get(file);
      if (!known || !isCurrent(known.stamp)) this.#learn(file);
    }
  }

  /** `hides` is asked about each hit's file. `notices` names the files that could not be searched. */
  search(
    query: string,
    limit: number,
    hides: (path: string) => boolean = () => false,
  ): { hits: MemoryHit[]; notices: Notice[] } {
    this.#refresh();
    const files = [...this.#files];
    const owners: string[] = new Array(this.#postings.lengths.length);
    for (const [file, { firstId, count }] of files) owners.fill(file, firstId, firstId + count);
    const opened = new Map<string, Passage[]>();
    const hits: MemoryHit[] = [];
    let best: number | undefined;
    for (const [id, score] of this.#postings.rank(query)) {
      if (hits.length >= limit) break;
      const file = owners[id] as string;
      if (!opened.has(file)) opened.set(file, hides(file) ? [] : readPassages(file));
      const passage = opened.get(file)?.[id - (this.#files.get(file)?.firstId ?? 0)];
      if (!passage) continue;
      best ??= score;
      hits.push({ ...passage, path: this.#shortPath(file), score: score / best });
    }
    return { hits, notices: files.flatMap(([file, { fault }]) => (fault && !hides(file) ? fault : [])) };
  }

  /** Starts from what an earlier process stored. The file is only a cache, so one that is absent or damaged is ignored. */
  restore(cacheFile: string): void {
    if (this.#files.size) return;
    try {
      const { v, files, packed } = deserialize(readFileSync(cacheFile));
      if (v === STORED_FORMAT)
        [this.#files, this.#postings, this.#folders] = [new Map(JSON.parse(files)), new Postings(packed), []];
    } catch {
      // The next search builds it anew.
    }
  }

  async store(cacheFile: string): Promise<void> {
    if (this.#unstored < WORTH_STORING) return;
    this.#unstored = 0;
    const stored = { v: STORED_FORMAT, files: JSON.stringify([...this.#files]), packed: this.#postings.pack() };
    await writeAtomically(cacheFile, serialize(stored)).catch(() => undefined);
  }
}

const indexes = new LRUCache<string, MemoryIndex>({ max: 16, memoMethod: (workspace) => new MemoryIndex(workspace) });

/** Searches a workspace's memory. The index is kept in the state folder, so that a one-shot run need not build it. */
export async function searchMemory(
  { workspace, stateDir }: { workspace: string; stateDir: string },
  ...search: Parameters<MemoryIndex["search"]>
): Promise<ReturnType<MemoryIndex["search"]>> {
  const index = indexes.memo(workspace);
  const cacheFile = join(stateDir, "memory-index", `${sha256(workspace).slice(0, 16)}.bin`);
  index.restore(cacheFile);
  const found = index.search(...search);
  await index.store(cacheFile);
  return found;
}
