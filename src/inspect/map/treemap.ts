import { hierarchy, treemap, treemapSquarify } from "d3-hierarchy";
import { GROUPS } from "../../text/labels.js";
import type { Part } from "../parts.js";
import { tokensIn } from "../parts.js";

interface Branch {
  part?: Part;
  children?: Branch[];
}

type Box = [x: number, y: number, width: number, height: number];

/** The page has one layout for a wide screen and one for a phone, in these proportions. */
const WIDE = { width: 3, height: 2 };
const TALL = { width: 2, height: 3 };

/** Each part's box within `area`, with the parts of a group kept together. */
function pack(parts: readonly Part[], [x, y, width, height]: Box): [Part, Box][] {
  const groups = Object.keys(GROUPS).map((name) => ({
    children: parts.filter(({ group }) => group === name).map((part) => ({ part })),
  }));
  const root = hierarchy<Branch>({ children: groups })
    .sum(({ part }) => part?.tokens ?? 0)
    .sort((a, b) => (b.value ?? 0) - (a.value ?? 0));
  return treemap<Branch>()
    .tile(treemapSquarify.ratio(1.2))
    .size([width, height])(root)
    .leaves()
    .flatMap(({ data: { part }, x0, y0, x1, y1 }): [Part, Box][] =>
      part ? [[part, [x + x0, y + y0, x1 - x0, y1 - y0]]] : [],
    );
}

const percent = (fraction: number): string => `${(100 * (fraction || 0)).toFixed(3)}%`;

function rules(parts: readonly Part[], { width, height }: typeof WIDE): string {
  const stable = parts.filter(({ placement }) => placement === "stable");
  const rest = parts.filter(({ placement }) => placement !== "stable");
  const cut = tokensIn(stable) / tokensIn(parts) || 0;
  const [first, second]: [Box, Box] =
    width > height
      ? [
          [0, 0, width * cut, height],
          [width * cut, 0, width * (1 - cut), height],
        ]
      : [
          [0, 0, width, height * cut],
          [0, height * cut, width, height * (1 - cut)],
        ];
  const boxes = new Map([...pack(stable, first), ...pack(rest, second)]);
  const tiles = parts.map((part, index) => {
    const [x, y, w, h] = boxes.get(part) ?? [0, 0, 0, 0];
    return `#tile-${index}{left:${percent(x / width)};top:${percent(y / height)};width:${percent(w / width)};height:${percent(h / height)}}`;
  });
  return `.map{aspect-ratio:${width}/${height};--cut:${percent(cut)}}${tiles.join("")}`;
}

/** The place of every tile as CSS, since the page's policy allows no style attribute. */
export const treemapStyles = (parts: readonly Part[]): string =>
  `${rules(parts, WIDE)}@media (max-width:640px){${rules(parts, TALL)}}`;
