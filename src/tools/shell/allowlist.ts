const TOKEN = /[ \t]+|(&&|\|\||[|;\n])|((?:[\p{L}\p{N}_@%+=:,./-]|'[^'\0]*'|"[^"$`\\!\0]*")+)/uy;

/** The arguments with which a filter opens no file, matched against all of them, each followed by a NUL. */
const filter = (flags: string, valued: string, operands = 0): RegExp =>
  new RegExp(`^(?:-[${flags}]+\\0|-[${valued}]\\0?[^\\0]+\\0)*(?:[^-\\0][^\\0]*\\0){0,${operands}}$`);

const FILTERS = new Map([
  ["head", filter("0-9q", "nc")],
  ["tail", filter("0-9q", "nc")],
  ["wc", filter("lwcm", "")],
  ["uniq", filter("cdui", "")],
  ["sort", filter("nruhfbV", "kt")],
  ["cut", filter("s", "dfcb")],
  ["tr", filter("cds", "", 2)],
  ["grep", filter("ivnwcxoEF", "mABC", 1)],
]);

/** Any other program could take an argument for a file or a script, so it gets none. */
const onlyFilters = (program: string, args: string[]): boolean =>
  (FILTERS.get(program) ?? /^$/).test(args.map((arg) => `${arg}\0`).join(""));

/**
 * The words of each command in a chain. It gives undefined for anything but plain words, simple quotes, pipes and
 * `&&`, `||` or `;`, since the shell would expand or redirect the rest into something that was never checked.
 */
function simpleCommands(line: string): string[][] | undefined {
  const commands: string[][] = [[]];
  for (TOKEN.lastIndex = 0; TOKEN.lastIndex < line.length; ) {
    const match = TOKEN.exec(line);
    if (!match) return undefined;
    if (match[1]) commands.push([]);
    if (match[2]) commands.at(-1)?.push(match[2].replace(/'([^']*)'|"([^"]*)"/g, "$1$2"));
  }
  return commands.filter((words) => words.length);
}

/** Whether every command in a line starts with the words of an allowlist entry, or is a safe filter with plain flags. */
export function isAllowlisted(line: string, allowlist: readonly string[], safeBins: readonly string[]): boolean {
  const entries = allowlist.map((entry) =>
    entry
      .trim()
      .replace(/\s+\*$/, "")
      .split(/\s+/),
  );
  const allowed = ([program = "", ...args]: string[]): boolean =>
    entries.some((entry) => entry.every((part, index) => part === (index ? args[index - 1] : program))) ||
    (safeBins.includes(program) && onlyFilters(program, args));
  const commands = simpleCommands(line);
  return Boolean(commands?.length && commands.every(allowed));
}
