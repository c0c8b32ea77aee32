import { isDeepStrictEqual } from "node:util";
import { isRecord, valueAt } from "../../text/values.js";
import { refusal } from "./guard.js";

const hasIds = (value: unknown): value is { id: unknown }[] =>
  Array.isArray(value) && value.length > 0 && value.every((item) => valueAt(item, ["id"]));

const withId = (list: unknown, id: unknown): unknown => (hasIds(list) ? list.find((one) => one.id === id) : undefined);

/** A JSON merge patch, in which lists of things with ids also merge, by id. */
export function patched(base: unknown, patch: unknown): unknown {
  if (hasIds(base) && hasIds(patch)) {
    const ids = new Set([...base, ...patch].map(({ id }) => id));
    return [...ids].map((id) => patched(withId(base, id), withId(patch, id) ?? {}));
  }
  if (!isRecord(patch)) return patch;
  const merged = new Map(Object.entries(isRecord(base) ? base : {}));
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) merged.delete(key);
    else merged.set(key, patched(merged.get(key), value));
  }
  return Object.fromEntries(merged);
}

/**
 * The patch that makes a whole config as `wanted`, or undefined if there is nothing to change. What is as it was shown,
 * or as the file has it, is left alone, so hidden secrets, variables and keys that Proem ignores all stay in the file.
 */
export function patchTowards(wanted: unknown, shown: unknown, saved: unknown): unknown {
  if (isDeepStrictEqual(wanted, shown) || isDeepStrictEqual(wanted, saved)) return undefined;
  if (hasIds(wanted) && hasIds(shown)) {
    const dropped = shown.find(({ id }) => !withId(wanted, id) && withId(saved, id));
    if (dropped) throw refusal(`only the user can remove ${JSON.stringify(dropped.id)} from its list.`);
    const changed = wanted.flatMap((one) => {
      const patch = patchTowards(one, withId(shown, one.id), withId(saved, one.id));
      return patch ? { id: one.id, ...patch } : [];
    });
    return changed.length ? changed : undefined;
  }
  if (!isRecord(wanted) || !isRecord(shown)) return wanted ?? null;
  const changed = Object.keys({ ...shown, ...wanted })
    .map((key) => [key, patchTowards(valueAt(wanted, [key]), valueAt(shown, [key]), valueAt(saved, [key]))])
    .filter(([, patch]) => patch !== undefined);
  return changed.length ? Object.fromEntries(changed) : undefined;
}
