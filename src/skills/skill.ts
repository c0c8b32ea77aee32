import { dirname, join } from "node:path";
import { encodingNotices, errorNotice } from "../disk/errors.js";
import { sha256 } from "../disk/hash.js";
import { assertMarkdownTarget, peekText, readText } from "../disk/read.js";
import { type Stamp, stamp, stampNow } from "../disk/stamps.js";
import { clip } from "../text/clip.js";
import { parseJson } from "../text/json.js";
import { messageOf, type Notice, ProemError } from "../text/notice.js";
import { valueAt } from "../text/values.js";
import { firstParagraph, parseFrontmatter } from "./frontmatter.js";
import { isTrue, type Metadata, metadataOf } from "./gates.js";

const MAX_NAME = 200;

export interface Skill {
  name: string;
  description: string;
  path: string;
  folderName: string;
  version: string;
  metadata: Metadata;
  /** Its key under `skills.entries`. */
  key: string;
  hidden: boolean;
  /** It may be another file under a second name. */
  linked: boolean;
  /** Why it cannot be used. */
  fault?: Notice;
  notices: Notice[];
  stamp: Stamp;
}

interface SkillLocation {
  path: string;
  folderName: string;
  isLink: boolean;
  /** Its folder has a `.openclaw` folder, where an installer records the skill's slug. */
  installed: boolean;
}

const installedSlug = (path: string): unknown =>
  valueAt(parseJson(peekText(join(dirname(path), ".openclaw", "source-origin.json"))), ["slug"]);

/** Never throws: a skill that cannot be used comes back with its `fault`. */
export function loadSkill({ path, folderName, isLink, installed }: SkillLocation, maxBytes: number): Skill {
  try {
    if (isLink) assertMarkdownTarget(path);
    const { text, stats } = readText(path, maxBytes);
    const frontmatter = parseFrontmatter(text);
    const notices = encodingNotices(path, text);
    const name = clip(frontmatter.prose("name").replace(/ #.*/, "") || folderName, MAX_NAME);

    let description = frontmatter.prose("description");
    if (!description) {
      description = clip(firstParagraph(frontmatter.body), 1024);
      if (!description) throw new ProemError("skill-empty", `${path} has no description and no text.`);
      const message = `${path} has no description, so its first paragraph describes it.`;
      notices.push({ level: "info", code: "skill-description", message, path, fix: "Add one to its frontmatter." });
    }
    const metadata = metadataOf(frontmatter);
    if (!metadata && /requires|\bos\b/.test(frontmatter.prose("metadata"))) {
      const message = `${path} has metadata that is neither YAML nor JSON, so its requirements were not checked.`;
      notices.push({ level: "warning", code: "skill-metadata", message, path, fix: "Check its brackets and indents." });
    }
    const key = metadata?.skillKey ?? (installed ? installedSlug(path) : undefined);
    return {
      name,
      description,
      path,
      folderName,
      version: `sha256:${sha256(text).slice(0, 16)}`,
      metadata: metadata ?? {},
      key: typeof key === "string" ? key : name,
      hidden: isTrue(frontmatter.value("disable-model-invocation")),
      linked: isLink || stats.nlink > 1,
      notices,
      stamp: stamp(path, stats),
    };
  } catch (error) {
    const fault = errorNotice(path, error);
    if (!fault.message.startsWith(path)) fault.message = `${path}: ${messageOf(error)}`;
    if (/bytes, over/.test(fault.message)) fault.fix = "Shorten it, or raise skills.limits.maxSkillFileBytes.";
    const blank = { description: "", version: "", metadata: {}, hidden: false, linked: isLink, notices: [] };
    return {
      ...blank,
      name: folderName,
      key: folderName,
      path,
      folderName,
      fault,
      stamp: stampNow(path),
    };
  }
}
