import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

/** Writes a file and the folders above it. An object is written as JSON. */
export function put(path, content) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, typeof content === "string" || content instanceof Uint8Array ? content : JSON.stringify(content));
  return path;
}

/** A new folder with the given files, by relative path. It is removed after the test file. */
export function folder(files = {}) {
  const root = mkdtempSync(join(process.env.PROEM_TEST_ROOT, "d"));
  for (const [name, content] of Object.entries(files)) put(join(root, name), content);
  return root;
}

export const skillFile = (name, description, more = "") =>
  `---\nname: ${name}\ndescription: ${description}\n${more && `${more}\n`}---\nFollow these steps.\n`;
