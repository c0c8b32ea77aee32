import { hierarchy, treemap, treemapDice, treemapSlice, treemapSquarify } from "d3-hierarchy";
import { GROUPS } from "../../text/labels.js";
import type { RequestPart } from "../parts.js";
import { tokensIn } from "../parts.js";

interface Branch {
  part?: RequestPart;
  children?: Branch[];
}

const squarify = treemapSquarify.ratio(1.2);

const percent = (fraction: number): string => `${(100 * (fraction || 0)).toFixed(3)}%`;

/** The parts of a group stay together. */
const grouped = (parts: readonly RequestPart[]): Branch => ({
  children: Object.keys(GROUPS).map((name) => ({
    children: parts.filter(({ group }) => group === name).map((part) => ({ part })),
  })),
});

/** A layout in these proportions. The cache boundary cuts across its longer side, with the stable parts first. */
function rules(parts: readonly RequestPart[], width: number, height: number): string {
  const stable = parts.filter(({ placement }) => placement === "stable");
  const rest = parts.filter(({ placement }) => placement !== "stable");
  const root = hierarchy<Branch>({ children: [grouped(stable), grouped(rest)] }).sum(({ part }) => part?.tokens ?? 0);
  for (const side of root.children ?? []) side.sort((a, b) => (b.value ?? 0) - (a.value ?? 0));
  const cut = width > height ? treemapDice : treemapSlice;
  const layout = treemap<Branch>()
    .tile((node, ...box) => (node.depth ? squarify : cut)(node, ...box))
    .size([width, height]);
  const tiles = layout(root)
    .leaves()
    .map(({ data: { part }, x0, y0, x1, y1 }) => {
      const box = `left:${percent(x0 / width)};top:${percent(y0 / height)};width:${percent((x1 - x0) / width)};height:${percent((y1 - y0) / height)}`;
      return part ? `#tile-${parts.indexOf(part)}{${box}}` : "";
    });
  return `.map{aspect-ratio:${width}/${height};--cut:${percent(tokensIn(stable) / tokensIn(parts))}}${tiles.join("")}`;
}

/** The place of every tile as CSS, for a wide screen and for a phone. The page's policy allows no style attribute. */
export const treemapStyles = (parts: readonly RequestPart[]): string =>
  `${rules(parts, 3, 2)}@media (max-width:640px){${rules(parts, 2, 3)}}`;
