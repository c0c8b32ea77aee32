import { parseJson } from "../text/json.js";
import { ProemError } from "../text/notice.js";
import { isRecord } from "../text/values.js";

export const damaged = (where: string): ProemError =>
  new ProemError(
    "damaged",
    `${where} is damaged, and was left as it is. Restore it from a backup, or use another session.`,
  );

/** Parses a stored record of any format so far, and refuses one that is damaged or from a later release. */
export function parseRecord<T>(text: string, where: string, newest: number): T {
  const record = parseJson(text);
  if (!isRecord(record) || !Number.isInteger(record.v) || Number(record.v) < 1) throw damaged(where);
  if (Number(record.v) <= newest) return record as T;
  throw new ProemError(
    "newer-format",
    `${where} has format ${record.v}, from a newer Proem. Upgrade Proem to open it.`,
  );
}
