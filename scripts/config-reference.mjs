// Writes docs/configuration-reference.md from the config schema. With --print it writes to standard output instead.
import { writeFileSync } from "node:fs";
import { createJiti } from "jiti";

const jiti = createJiti(import.meta.url, { fsCache: false });
const { childrenOf, configJsonSchema, typeOf } = await jiti.import("../src/config/reference.ts");

/** Keys whose children are those of another key, and are listed there. */
const SAME_AS = {
  "agents.list": "agents.defaults",
  "agents.entries": "agents.defaults",
  "agents.defaults.tools": "tools",
  "agents.defaults.tts": "tts",
  "agents.defaults.models.*.params": "agents.defaults.params",
  "agents.defaults.subagents.model": "agents.defaults.model",
  "messages.tts": "tts",
  "tools.bash": "tools.exec",
};

const cell = (text) => text.replaceAll("|", "\\|");

function rowsFor(path, schema) {
  const twin = SAME_AS[path];
  const isSecret = "source" in childrenOf(schema);
  const children = Object.entries(isSecret ? {} : childrenOf(schema)).flatMap(([name, child]) =>
    rowsFor(name === "*" && schema.items ? `${path}[]` : `${path}.${name}`, child),
  );
  if (/(\*|\[\])$/.test(path) && !schema.description) return children;
  if (!schema.description) throw new Error(`${path} has no description.`);
  const more = twin && !schema.description.includes("keys") && !schema.description.includes(`\`${twin}\``);
  const row = `| \`${path}\` | ${isSecret ? "secret" : cell(typeOf(schema))} | ${cell(schema.description)}${more ? ` It has the keys of \`${twin}\`.` : ""} |`;
  return twin ? [row] : [row, ...children];
}

const tables = Object.entries(childrenOf(configJsonSchema())).map(
  ([name, schema]) =>
    `## ${name}\n\n| Key | Type | Meaning |\n| --- | --- | --- |\n${rowsFor(name, schema).join("\n")}`,
);

const page = `# Configuration reference

Every key that Proem reads. All are optional, except an \`id\` in a list. \`*\` stands for any name, and \`[]\` for each item of a list. [Configuration](configuration.md) says where the files are, how they combine, and how to write a secret.

\`npm run docs:gen\` writes this page from the schema in \`src/config/schema/\`.

${tables.join("\n\n")}
`;

if (process.argv.includes("--print")) process.stdout.write(page);
else writeFileSync(new URL("../docs/configuration-reference.md", import.meta.url), page);
