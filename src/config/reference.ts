import * as z from "zod/mini";
import { configSchema } from "./schema/index.js";

export interface KeySchema {
  type?: string | string[];
  description?: string;
  enum?: unknown[];
  properties?: Record<string, KeySchema>;
  additionalProperties?: KeySchema | boolean;
  items?: KeySchema;
  anyOf?: KeySchema[];
}

export const configJsonSchema = (): KeySchema => z.toJSONSchema(configSchema, { io: "input" }) as KeySchema;

/** The keys below a key. `*` stands for any name or index. */
export function childrenOf(schema: KeySchema): Record<string, KeySchema> {
  const any =
    schema.items ?? (typeof schema.additionalProperties === "object" ? schema.additionalProperties : undefined);
  return Object.assign({}, any && { "*": any }, schema.properties, ...(schema.anyOf ?? []).map(childrenOf));
}

export function typeOf(schema: KeySchema): string {
  if (schema.anyOf) return [...new Set(schema.anyOf.map(typeOf))].join(" or ");
  if (schema.enum) return schema.enum.map((value) => JSON.stringify(value)).join(", ");
  if (schema.type !== "array") return [schema.type ?? "any value"].flat().join(" or ");
  return `list of ${typeOf(schema.items ?? {}).replace(/\b(string|number|integer|object)\b/g, "$1s")}`;
}
