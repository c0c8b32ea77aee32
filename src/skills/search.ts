import type { SkillEntry } from "../prompt/skill-list.js";
import { Postings } from "../search/postings.js";
import { type Catalogue, entryOf } from "./catalogue.js";

/** A word in a skill's name counts as this many in its description. */
const NAME_WEIGHT = 3;

const indexes = new WeakMap<Catalogue["eligible"], Postings>();

/** The eligible skills that best match a query, listed or not. A skill with exactly that name comes first. */
export function searchSkills({ eligible, locate }: Catalogue, query: string, limit = 8): SkillEntry[] {
  let index = indexes.get(eligible);
  if (!index) {
    index = new Postings();
    // The index puts later entries first among equals, and here that must be the higher precedence.
    for (const { skill } of eligible.toReversed()) index.add(`${skill.name}\n`.repeat(NAME_WEIGHT) + skill.description);
    indexes.set(eligible, index);
  }
  const found = new Set(eligible.filter(({ skill }) => skill.name.toLowerCase() === query.trim().toLowerCase()));
  for (const [id] of index.rank(query)) {
    if (found.size >= limit) break;
    found.add(eligible.at(-1 - id) as Catalogue["eligible"][number]);
  }
  return [...found].slice(0, limit).map(({ skill }) => entryOf(skill, locate(skill), 1024));
}
