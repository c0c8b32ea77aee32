/** Keys with a vendor's prefix, long random strings, card numbers, and the password in an address. */
const SHAPES = [
  /\b(?:[spr]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|AKIA|AIza|hf_|npm_)(?=[\w-]{0,80}[\dA-Z])[\w-]{10,}/g,
  /(?<![a-z\d+])(?=[a-z+]{0,80}\d)(?=[\d+]{0,80}[a-z])[a-z\d+]{24,}/gi,
  /\b\d(?:[ -]?\d){14,15}\b/g,
  /(?<=:\/\/[^\s:@/]{1,80}:)[^\s@/]{1,200}(?=@)/g,
];

const PASSWORD = "pass(?:word|wd|phrase|code)";
/** These words have everyday uses too, so their value must hold a digit. */
const CODE = `${PASSWORD}|pwd|pin|secret|token|(?:api)?key|code|combination`;
const label = (words: string): string => `(?<![a-z])(?:${words})(?![a-z])`;
const IS = String.raw`[^\n:=.]{0,40}?(?: is(?: now)? | was |[:=])`;

/** A value that its label gives away, as in "The door code is 4711". */
const LABELLED = [
  new RegExp(String.raw`${label(PASSWORD)}${IS}[ \t*]*(.{4,200}?)(?=[.,;]\s|$)`, "gim"),
  new RegExp(String.raw`${label(CODE)}(?:${IS}| )[ \t*]*((?=\S{0,80}\d)\S{4,200})`, "gi"),
];

const unwrapped = (value: string): string => value.replace(/^["'`*(]+|["'`*).,;]+$/g, "");

/** The values in a text that look like passwords, keys, codes or card numbers. */
export function credentialsIn(text: string): string[] {
  const labelled = LABELLED.flatMap((pattern) => [...text.matchAll(pattern)].map(([, value = ""]) => unwrapped(value)));
  const found = [...SHAPES.flatMap((pattern) => text.match(pattern) ?? []), ...labelled];
  return [...new Set(found.filter((value) => value.length >= 4))];
}
