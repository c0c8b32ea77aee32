import { readdirSync, readFileSync } from "node:fs";

export const pages = [
  "README.md",
  ...readdirSync("docs").flatMap((name) => (name.endsWith(".md") ? `docs/${name}` : [])),
];
export const guides = pages.filter((page) => page.startsWith("docs/guide-"));
export const textOf = (page) => readFileSync(page, "utf8");

/** The docs' code blocks in one language, each as `[title, code]`. */
export const examples = (language) =>
  pages.flatMap((page) =>
    [...textOf(page).matchAll(new RegExp(`^\`\`\`${language}\n([\\s\\S]*?)^\`\`\`$`, "gm"))].map(([, code], index) => [
      `${page}, example ${index + 1}`,
      code,
    ]),
  );
