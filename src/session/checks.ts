import { closest } from "fastest-levenshtein";
import { ProemError } from "../text/notice.js";
import { word } from "../text/quote.js";
import { isRecord } from "../text/values.js";

/** Throws unless a value is right for the fact `name`. */
export type Check = (value: unknown, name: string) => void;

/** `param` names the fact to set. */
export const badFacts = (message: string, param?: string): ProemError =>
  Object.assign(new ProemError("bad-facts", message), { param });

export const must =
  (test: (value: unknown) => unknown, expected: string): Check =>
  (value, name) => {
    if (!test(value)) throw badFacts(`${name} must be ${expected}.`);
  };

export const oneOf =
  (choices: readonly unknown[]): Check =>
  (value, name) => {
    if (!choices.includes(value))
      throw badFacts(`${name} is ${JSON.stringify(value)}. Use one of: ${choices.join(", ")}.`);
  };

export function checkEach(given: object, checks: Record<string, Check>, prefix = ""): void {
  for (const [name, value] of Object.entries(given)) {
    const check = Object.hasOwn(checks, name) && checks[name];
    if (!check) {
      const nearest = closest(name.slice(0, 60), Object.keys(checks));
      throw badFacts(`There is no fact ${word(prefix + name)}. Did you mean ${prefix}${nearest}?`);
    }
    if (value !== undefined) check(value, prefix + name);
  }
}

export const record =
  (checks: Record<string, Check>): Check =>
  (value, name) => {
    must(isRecord, `an object with any of ${Object.keys(checks).join(", ")}`)(value, name);
    checkEach(value as object, checks, `${name}.`);
  };

/** Texts by name. One that is null or undefined is absent, as a column of a database may be. */
export type Texts = Record<string, string | null | undefined>;

const MAX_TEXTS = 1000;
const MAX_TEXT_CHARS = 1_000_000;

export const texts =
  (names: RegExp, expected: string): Check =>
  (value, name) => {
    // The entries of a Map or a promise would be taken for none.
    must((one) => Object.prototype.toString.call(one) === "[object Object]", "an object of texts by name")(value, name);
    const entries = Object.entries(value as Texts);
    let chars = 0;
    for (const [key, text] of entries) {
      if (!names.test(key)) throw badFacts(`${name} cannot have the name ${word(key.slice(0, 80))}. Use ${expected}.`);
      if (text != null && typeof text !== "string")
        throw badFacts(`${word(key)} in ${name} must be text. Turn it into a string first.`);
      chars += text?.length ?? 0;
    }
    if (entries.length > MAX_TEXTS || chars > MAX_TEXT_CHARS)
      throw badFacts(`${name} is too large. Keep it within ${MAX_TEXT_CHARS} characters and ${MAX_TEXTS} names.`);
  };

/** The texts that say anything, with plain line ends. */
export const presentIn = (given: Texts = {}): Record<string, string> =>
  Object.fromEntries(
    Object.entries(given).flatMap(([name, text]) =>
      text?.trim()
        ? [
            [
              name,
              text
                .replace(/^\uFEFF/, "")
                .replace(/\r\n?/g, "\n")
                .trimEnd(),
            ],
          ]
        : [],
    ),
  );
