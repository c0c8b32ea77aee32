import * as z from "zod/mini";
import { durationMs } from "../../text/values.js";

/** An optional key with the description that the reference page and `config.schema.lookup` show. */
export function key<T extends z.ZodMiniType>(schema: T, description: string): z.ZodMiniOptional<T> {
  const optional = z.optional(schema);
  z.globalRegistry.add(optional as z.ZodMiniType, { description });
  return optional;
}

export const text = z.string();
export const flag = z.boolean();
export const names = z.array(text);
export const count = z.int().check(z.minimum(0));
export const positive = z.int().check(z.minimum(1));
export const strings = z.record(text, text);
export const anything = z.record(text, z.unknown());

export const duration = text.check(
  z.refine((value) => !Number.isNaN(durationMs(value)), 'expected a span such as "30m" or "2h"'),
);

function isTimeZone(timeZone: string): boolean {
  try {
    return timeZone === "UTC" || Boolean(new Intl.DateTimeFormat("en-US", { timeZone }));
  } catch {
    return false;
  }
}

export const timeZone = text.check(z.refine(isTimeZone, 'expected an IANA time zone such as "Europe/Berlin"'));

export const secret = z.union([
  text,
  z.object({
    source: key(text, "Where the secret is kept. Proem resolves `env` and `file`."),
    provider: key(text, "For `file`: the entry in `secrets.providers` that names the file."),
    id: key(text, "The variable's name, or a JSON pointer into the file."),
  }),
]);
