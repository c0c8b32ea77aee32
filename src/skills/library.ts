import { join, sep } from "node:path";
import type { Setup } from "../config/setup.js";
import { findProgram } from "../disk/paths.js";
import { isCurrent } from "../disk/stamps.js";
import type { Privacy } from "../workspace/privacy.js";
import type { WorkspaceScan } from "../workspace/scan.js";
import { buildCatalogue, type Catalogue, type ListBudget } from "./catalogue.js";
import { type SkillScan, scanSkills, skillRoots } from "./discover.js";
import { type Eligibility, judgeSkills } from "./eligible.js";

const MAX_REMEMBERED = 32;

/** One agent's skills. It checks every file on each use, and redoes only the work that a change calls for. */
export class SkillLibrary {
  readonly #setup: Setup;
  readonly #pluginFolders: string[];
  readonly #without: readonly string[];
  #folders = "";
  #scan: SkillScan | undefined;
  #linked: string[] = [];
  #judged = new Map<string, { eligibility: Eligibility; catalogues: Map<string, Catalogue> }>();

  constructor(setup: Setup, pluginFolders: string[], without: readonly string[]) {
    this.#without = without;
    this.#setup = setup;
    this.#pluginFolders = pluginFolders;
  }

  /** What the last `refresh` found. */
  get scan(): Pick<SkillScan, "roots" | "unreadable"> {
    return this.#scan ?? { roots: [], unreadable: [] };
  }

  /** Brings the skills up to date, and returns a function that lists them within a budget. */
  refresh(
    { skillsFolders: folderNames, repository, above }: WorkspaceScan,
    privacy: Privacy,
    homeAsTilde: boolean,
  ): (budget: ListBudget) => Catalogue {
    const setup = this.#setup;
    if (!this.#scan?.stamps.every(isCurrent) || this.#folders !== [repository, ...folderNames].join()) {
      const own = folderNames.map((name) => join(setup.workspace, name));
      const maxBytes = setup.config.skills?.limits?.maxSkillFileBytes ?? 256_000;
      const roots = skillRoots(setup, own, this.#pluginFolders, above);
      const wanted = roots.filter(({ source }) => !this.#without.includes(source));
      this.#scan = scanSkills(wanted, maxBytes, this.#scan);
      this.#folders = [repository, ...folderNames].join();
      this.#linked = this.#scan.roots.flatMap(({ skills }) =>
        skills.filter((skill) => skill.linked).map(({ path }) => path),
      );
      this.#judged.clear();
    }

    const hidden = this.#linked.filter(privacy.hides);
    let judged = this.#judged.get(hidden.join());
    const moved = ([name, found]: [string, boolean]): boolean => found !== Boolean(findProgram(name, setup.env));
    if (!judged || [...judged.eligibility.programs].some(moved)) {
      judged = { eligibility: judgeSkills(this.#scan, setup, (path) => hidden.includes(path)), catalogues: new Map() };
      this.#judged.set(hidden.join(), judged);
    }

    const { eligibility, catalogues } = judged;
    const locate: Catalogue["locate"] = ({ path }) =>
      homeAsTilde && path.startsWith(setup.home + sep) ? `~${path.slice(setup.home.length)}` : path;
    return (budget) => {
      const key = JSON.stringify([budget, homeAsTilde]);
      const catalogue = catalogues.get(key) ?? buildCatalogue(eligibility, budget, locate);
      if (catalogues.size > MAX_REMEMBERED) catalogues.clear();
      catalogues.set(key, catalogue);
      return catalogue;
    };
  }
}
