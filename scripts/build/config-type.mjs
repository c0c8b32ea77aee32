// In src/, `Config` is inferred from a zod schema. Users have no zod, so they get it written out as a plain type.

const indent = (text) => text.replace(/^/gm, "    ");

function member([name, schema], required = []) {
  // A path pattern in a description could otherwise end the comment.
  const comment = schema.description ? `/** ${schema.description.replaceAll("*/", "*\\/")} */\n` : "";
  const key = JSON.stringify(name);
  return (
    comment + (required.includes(name) ? `${key}: ${typeText(schema)};` : `${key}?: ${typeText(schema)} | undefined;`)
  );
}

/** A JSON Schema as a TypeScript type. test/package/types.test.ts proves the result equal to zod's own. */
function typeText(schema) {
  if (schema.anyOf) return schema.anyOf.map(typeText).join(" | ");
  if (schema.enum) return schema.enum.map((value) => JSON.stringify(value)).join(" | ");
  if (schema.items) return `Array<${typeText(schema.items)}>`;
  if (schema.additionalProperties) return `Record<string, ${typeText(schema.additionalProperties)}>`;
  if (!schema.properties) return [schema.type ?? "unknown"].flat().join(" | ").replace("integer", "number");
  const members = Object.entries(schema.properties).map((entry) => member(entry, schema.required));
  return `{\n${indent(members.join("\n"))}\n}`;
}

/** Replaces the schema's declaration file. Its other type aliases are kept, so they must derive from `Config`. */
export function plainConfigDeclaration(declaration, jsonSchema) {
  const aliases = declaration.match(/^export type (?!Config\b).*/gm) ?? [];
  return [`export type Config = ${typeText(jsonSchema)};`, ...aliases, ""].join("\n");
}
