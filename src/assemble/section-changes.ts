import type { Setup } from "../config/setup.js";
import { expandPath } from "../disk/paths.js";
import { readText } from "../disk/read.js";
import { changedSections, type SectionChanges } from "../prompt/changes.js";
import { codeOf, messageOf, type Notice, ProemError } from "../text/notice.js";
import { merge } from "../text/values.js";
import type { Privacy } from "../workspace/privacy.js";

const MAX_BYTES = 1024 * 1024;

/** The config's section changes with their files loaded, followed by the library caller's. */
export function sectionChanges(
  setup: Setup,
  own: SectionChanges | undefined,
  privacy: Privacy,
  notices: Notice[],
): SectionChanges {
  const { remove, replace = {}, add = [] } = setup.settings.sections ?? {};
  const where = `${setup.configFiles.join(" or ") || "config"}, in sections`;
  const textOf = (id: string, source: string | { text?: string; file?: string }): string | undefined => {
    const { text, file } = typeof source === "string" ? { text: source, file: undefined } : source;
    if ((text === undefined) === (file === undefined)) {
      throw new ProemError("bad-section", `${where}: "${id}" needs either text or file.`);
    }
    if (file === undefined) return text ?? "";
    const path = expandPath(file, setup.home, setup.workspace);
    if (privacy.hides(path)) {
      notices.push({
        level: "info",
        code: "withheld",
        message: `The section "${id}" is withheld: this audience does not get ${path}.`,
        path,
      });
      return undefined;
    }
    try {
      return readText(path, MAX_BYTES).text;
    } catch (error) {
      throw new ProemError("bad-section", `${where}: "${id}" cannot be loaded: ${messageOf(error)} Check its file.`);
    }
  };
  const configured: SectionChanges = {
    remove,
    // Where a replacement is withheld, the built-in text stands.
    replace: Object.fromEntries(
      Object.entries(replace).flatMap(([id, source]) => [textOf(id, source) ?? []].flat().map((text) => [id, text])),
    ),
    add: add.map((section) => ({ ...section, text: textOf(section.id, section) ?? "" })),
  };
  try {
    if (setup.settings.sections && !own) changedSections(configured);
  } catch (error) {
    throw new ProemError(codeOf(error) ?? "bad-section", `${where}: ${messageOf(error)}`);
  }
  return merge(configured, own, "join");
}
