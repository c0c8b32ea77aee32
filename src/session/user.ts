import { isTimeZone } from "./calendar.js";
import { type Check, must, record, type Texts, texts } from "./checks.js";

/** A person with private files of their own, who is not the owner. */
export interface User {
  /** Your own id for them. The model is not told it. */
  id: string | number;
  /** `USER.md`, `MEMORY.md` and notes named `memory/NAME.md`. Each comes before the stored file of its name. */
  files?: Texts;
  /** An IANA time zone. */
  timezone?: string | null;
}

/** A user's files that the prompt holds. Notes are only searched. */
export const USER_PROMPT_FILES = ["USER.md", "MEMORY.md"];

/** What a missing id turns into on its way through a template, which would make many people one. Dots cannot be in a URL. */
const NO_ID = /^(undefined|null|NaN|\[object \w+\]|\.\.?)$/;

export const checkUserId: Check = must(
  (id) =>
    Number.isSafeInteger(id) ||
    (typeof id === "string" && /^[^\p{Cc}\p{Cs}]{1,200}$/u.test(id) && id === id.trim() && !NO_ID.test(id)),
  'a whole number, or 1 to 200 characters on one line with no space at either end. It cannot be "undefined", "null" or the like',
);

export const checkUserFiles: Check = texts(
  /^(USER|MEMORY|memory\/[^\p{Cc}]{1,200})\.md$/u,
  "USER.md, MEMORY.md or memory/NAME.md",
);

const isZone = (zone: unknown): boolean => zone === null || (typeof zone === "string" && isTimeZone(zone));

export const checkUser: Check = (value, name) => {
  const timezone = must(isZone, 'an IANA time zone, such as "Europe/Berlin"');
  record({ id: checkUserId, files: checkUserFiles, timezone })(value, name);
  checkUserId((value as User).id, `${name}.id`);
};
