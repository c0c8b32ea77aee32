import type MiniSearch from "minisearch";
import type { SkillEntry } from "../prompt/skill-list.js";
import { createIndex } from "../text/search.js";
import { type Catalogue, entryOf } from "./catalogue.js";

type Document = { id: number; name: string; description: string };

const indexes = new WeakMap<Catalogue["eligible"], MiniSearch<Document>>();

/** The eligible skills that best match a query, listed or not. A skill with exactly that name comes first. */
export function searchSkills({ eligible, locate }: Catalogue, query: string, limit = 8): SkillEntry[] {
  let index = indexes.get(eligible);
  if (!index) {
    index = createIndex<Document>({ name: 3, description: 1 });
    index.addAll(eligible.map(({ skill: { name, description } }, id) => ({ id, name, description })));
    indexes.set(eligible, index);
  }
  const named = eligible.findIndex(({ skill }) => skill.name.toLowerCase() === query.trim().toLowerCase());
  const ids = new Set<number>([
    named,
    ...index
      .search(query)
      .slice(0, limit)
      .map(({ id }) => id),
  ]);
  return [...ids]
    .flatMap((id) => eligible[id]?.skill ?? [])
    .slice(0, limit)
    .map((skill) => entryOf(skill, locate(skill), 1024));
}
