// The licence notices of the bundled packages, which are not installed and so cannot bring their own.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

function readPackage(folder) {
  const files = readdirSync(folder).filter((entry) => /^(licen[sc]e|notice)/i.test(entry));
  const text = files.map((file) => readFileSync(join(folder, file), "utf8")).join("\n");
  return { ...JSON.parse(readFileSync(join(folder, "package.json"), "utf8")), text };
}

/** One notice for each package. One that ships no licence file is credited from its package.json. */
export function licenceNotices(folders) {
  const packages = folders.map(readPackage);
  const withText = new Set(packages.flatMap(({ license, text }) => (text ? license : [])));
  return packages.map(({ name, version, license, author, repository, text }) => {
    if (!text && !withText.has(license)) throw new Error(`No bundled package has the text of ${name}'s licence.`);
    const source = [author?.name ?? author ?? "its authors", repository?.url ?? repository].filter(Boolean).join(", ");
    const credit = `By ${source}\nIt ships no licence file. The ${license} terms in this file apply to it.\n`;
    return `${name} ${version} (${license})\n\n${text || credit}`;
  });
}
