import { ProemError } from "../text/notice.js";
import type { Section } from "./section.js";
import { SECTIONS } from "./sections/index.js";

/** An operator's changes to the prompt. `Text` is a string here, and may name a file in config. */
export interface SectionChanges<Text = string> {
  remove?: string[];
  replace?: Record<string, Text>;
  /** Each follows the section named by `after`, Safety by default, on the same side of the cache boundary. */
  add?: ({ id: string; title?: string; after?: string } & (Text extends object ? Text : { text: string }))[];
}

export function changedSections({ remove = [], replace = {}, add = [] }: SectionChanges): Section[] {
  const sections = [...SECTIONS];
  const indexOf = (id: string): number => {
    const index = sections.findIndex((section) => section.id === id);
    if (index >= 0) return index;
    const known = sections.map((section) => section.id).join(", ");
    throw new ProemError("unknown-section", `There is no section "${id}". The known ids are: ${known}.`);
  };

  const lastAfter = new Map<string, string>();
  for (const { id, title, text, after = "safety" } of add) {
    if (sections.some((section) => section.id === id) || !/^[\w.-]+$/.test(id) || /^(skills|hook)_/.test(id)) {
      throw new ProemError(
        "bad-section",
        `"${id}" cannot be the id of a new section. Choose an unused word, or use replace.`,
      );
    }
    const index = indexOf(lastAfter.get(after) ?? after);
    sections.splice(index + 1, 0, {
      id,
      title,
      placement: sections[index]?.placement ?? "stable",
      render: () => text,
      reword: (other) => other,
    });
    lastAfter.set(after, id);
  }
  for (const [id, text] of Object.entries(replace)) {
    const index = indexOf(id);
    const section = sections[index] as Section;
    const { reword = (_, facts) => section.render(facts) && text } = section;
    sections[index] = { ...section, render: (facts) => reword(text, facts) };
  }
  const removed = new Set(remove.map(indexOf));
  // Otherwise workspace_files would announce files that do not follow.
  if (remove.includes("project_context")) removed.add(indexOf("workspace_files"));
  return sections.filter((_, index) => !removed.has(index));
}
