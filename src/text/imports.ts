import { outline } from "./outline.js";

const IGNORED = /(`+)[^`\n][^\n]*?\1|<!--[\s\S]*?(?:-->|$)/g;
const IMPORT = /(?<=^|[\s([*])@((?:\\ |[^\s`*)\]])+)/g;

/** The paths that a Markdown text names as `@path`, outside its code and comments. */
export function importsIn(text: string): string[] {
  if (!text.includes("@")) return [];
  const { fences } = outline(text);
  const prose = [{ end: 0 }, ...fences].map(({ end }, index) => text.slice(end, fences[index]?.start)).join("\n");
  const paths = [...prose.replace(IGNORED, " ").matchAll(IMPORT)].map(([, path = ""]) =>
    path
      .slice(0, 1000)
      .replaceAll("\\ ", " ")
      .replace(/(?<=\.(?:md|mdx|mdc|markdown))(?![\w/-]|\.\w).*|[.,;:!?"']+$/gi, ""),
  );
  return [...new Set(paths)].filter(Boolean);
}
