export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** Objects merge key by key and later values win. Arrays are replaced, or joined where `arrays` says so. */
export function merge<T>(base: T, over: unknown, arrays: "replace" | "join" = "replace"): T {
  if (over === undefined) return base;
  if (arrays === "join" && Array.isArray(base) && Array.isArray(over)) return [...base, ...over] as T;
  if (!isRecord(base) || !isRecord(over)) return over as T;
  const keys = new Set([...Object.keys(base), ...Object.keys(over)]);
  const own = (from: Record<string, unknown>, key: string): unknown =>
    Object.hasOwn(from, key) ? from[key] : undefined;
  return Object.fromEntries([...keys].map((key) => [key, merge(own(base, key), own(over, key), arrays)])) as T;
}

export const valueAt = (root: unknown, path: readonly PropertyKey[]): unknown =>
  path.reduce<unknown>(
    (value, key) =>
      typeof value === "object" && value && Object.hasOwn(value, key) ? Reflect.get(value, key) : undefined,
    root,
  );

/** Orders by code unit, which unlike a locale's order is the same on every machine. */
export const compare = (a: string, b: string): number => (a < b ? -1 : a > b ? 1 : 0);

const UNITS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

/** Milliseconds in a span such as "30m" or "1h30m". A bare number is minutes. Anything else gives NaN. */
export function durationMs(text: string): number {
  const span = text.toLowerCase().replaceAll(" ", "");
  if (!/^(?:\d+(?:\.\d+)?(?:ms|s|m|h|d))+$|^\d+(?:\.\d+)?$/.test(span)) return Number.NaN;
  return [...span.matchAll(/([\d.]+)([a-z]*)/g)].reduce(
    (sum, [, count, unit]) => sum + Number(count) * (UNITS[unit || "m"] ?? 0),
    0,
  );
}

/** The keys that have a value, to be laid over others. */
export const stated = <T extends object>(values: T): T =>
  Object.fromEntries(Object.entries(values).filter(([, value]) => value !== undefined)) as T;

export const stringsIn = (value: unknown): string[] =>
  (typeof value === "string" ? value.split(",") : Array.isArray(value) ? value : [])
    .flatMap((item) => (typeof item === "string" ? item.trim() : []))
    .filter(Boolean);
