import type { Block } from "../ledger/blocks.js";
import type { DynamicFacts, StableFacts } from "./facts.js";

type Absent = undefined | false | "" | 0;

/** A block that follows its section's own text. */
export type SectionPart = Omit<Block, "section" | "placement">;

interface Definition<Facts> {
  id: string;
  title?: string | ((facts: Facts) => string);
  /** The section's text, or nothing where it does not apply. */
  render(facts: Facts): string | Absent;
  /** Renders the section with replacement text. By default that text appears whenever `render` would give some. */
  reword?(text: string, facts: Facts): string | Absent;
  parts?(facts: Facts): SectionPart[];
  /** Whether a session is sent the section only once. */
  once?(facts: Facts): boolean;
  /** It holds text that the caller passed. */
  personal?: true;
}

export interface Section extends Definition<DynamicFacts> {
  placement: Block["placement"];
}

/** A section above the cache boundary. Its facts hold nothing of the turn, so using the channel fails to compile. */
export const stableSection = (definition: Definition<StableFacts>): Section => ({ ...definition, placement: "stable" });

export const dynamicSection = (definition: Definition<DynamicFacts>): Section => ({
  ...definition,
  placement: "dynamic",
});

/** Those of `names` that the run has, as "`a` or `b`". It is empty where the run has none of them. */
export const anyOf = ({ tools }: StableFacts, ...names: string[]): string =>
  names
    .filter((name) => tools.includes(name))
    .map((name) => `\`${name}\``)
    .join(" or ");
