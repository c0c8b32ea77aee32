/** Keys with a vendor's prefix, long random strings, card numbers, and a password that follows a user's name. */
const SHAPES = [
  /\b(?:[spr]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|AKIA|AIza|hf_|npm_)(?=[\w-]{0,80}[\dA-Z])[\w-]{10,}/g,
  // Hashes and trace ids have no mixed case, and change with every turn.
  /(?<![A-Za-z\d+])(?=[A-Za-z+]{0,80}\d)(?=[a-z\d+]{0,80}[A-Z])(?=[A-Z\d+]{0,80}[a-z])[A-Za-z\d+]{24,}/g,
  /\b\d(?:[ -]?\d){14,15}\b/g,
  /(?<=:\/\/[^\s:@/]{1,80}:)[^\s@/]{1,200}(?=@)/g,
  /(?<=\s(?:-u|--user) ["']?\w{1,80}:|\blogin\**:\W{1,6}\S{1,80} \/ )\S{4,200}/gi,
  /(?<=\bBearer )(?=\S{0,80}\d)\S{8,200}/g,
  /(?<=\bAuthorization\W{1,4}Basic )[A-Za-z\d+/]{8,200}/gi,
  // A hash does count on a line that speaks of keys.
  /\b[\da-f]{32,128}\b(?:(?<=(?:key|token|secret|cookie|app_?id)[^\n]{0,200})|(?=[^\n]{0,60}(?:key|token|secret)))/gi,
];

const PASSWORD =
  "pass(?:word|wd|phrase|code|wort)|(?<=_)pass|pwd?|mot de passe|contraseña|senha|пароль|密[码碼]|パスワード";
/** These words have everyday uses too, so their value must be long and hold a digit. */
const KEY = "(?:api|access|auth|refresh|client|secret|private)?(?:key|token|secret)";
/** These go before a number. */
const PIN = "pin|combination|(?:door|gate|lock|alarm|access|safe|entry|security|backup|recovery) code";
/** What follows "password" in a rule or a schema. */
const NO_VALUE =
  "not?|never|none|in|an?|the|required|optional|needed|forbidden|kept|stored|string|text|true|false|null";
/** What may stand between a label and its value, as in `KEY_PROD=`, "for the NAS is" or a heading's line break. */
const LINK = String.raw`(?:_\w{1,30}| (?:for|to|of|on|at) [^\n:=]{1,40}?)?(?:["'*\s]{0,4}(?:[:=：|]|\b(?:is now|is|was|ist|est|es) )|(?<=^#.{1,80})(?=\n))[\s*]{0,8}`;
const labelled = (label: string, value: string): RegExp => new RegExp(`(?<![a-z])(?:${label})(?![a-z])${value}`, "gim");

/** A value that its label gives away, as in "The door code is 4711". */
const LABELLED = [
  labelled(PASSWORD, String.raw`${LINK}(?!(?:${NO_VALUE})\b)([^\s#].{3,200}?)(?=[.,;]\s| \||$)`),
  labelled(`${PASSWORD}|${KEY}`, String.raw`(?:${LINK}| )((?=\S{0,80}\d)\S{8,200})`),
  labelled(PIN, String.raw`(?:${LINK}| )(\d\d(?: \d{2,4}){1,4}\b|(?=\S{0,20}\d{3}|\S{0,20}\d[a-z])\S{3,40})`),
  labelled("(?<!(?:error|status|exit|zip|postal|area|product) )code", String.raw`(?:${LINK}| )(\d{4}\S{0,20})`),
];

const unwrapped = (value: string): string => value.replace(/^["'`*(]+|["'`*).,;}]+$/g, "");

/** The values in a text that look like passwords, keys, codes or card numbers. */
export function credentialsIn(text: string): string[] {
  const values = LABELLED.flatMap((pattern) => [...text.matchAll(pattern)].map(([, value = ""]) => value));
  const found = [...SHAPES.flatMap((pattern) => text.match(pattern) ?? []), ...values].map(unwrapped);
  return [...new Set(found.filter((value) => value.length >= 3))];
}
