// JavaScript rounds a whole number beyond 2^53, such as a 64-bit id in a tool's arguments. Those are carried as text.

import { parseJson } from "../text/json.js";

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
const TAG = "proem-exact-number:";
const TAGGED = new RegExp(`"${TAG}([\\d.eE+-]+)"`, "g");

function isRounded(value: unknown): boolean {
  if (typeof value === "number") return Math.abs(value) > Number.MAX_SAFE_INTEGER;
  if (Array.isArray(value)) return value.some(isRounded);
  if (typeof value === "object") for (const key in value) if (isRounded(value[key as keyof object])) return true;
  return false;
}

/** A JSON text's value, and the function that writes that value, or a changed one, with the same numbers. */
export function readExactly(text: string): { value: unknown; write(value: unknown): string } {
  const value = parseJson(text);
  if (!isRounded(value)) return { value, write: JSON.stringify };
  return {
    value: JSON.parse(
      text.replace(STRING_OR_NUMBER, (token) => (isRounded(Number(token)) ? `"${TAG}${token}"` : token)),
    ),
    write: (changed) => JSON.stringify(changed).replace(TAGGED, "$1"),
  };
}
