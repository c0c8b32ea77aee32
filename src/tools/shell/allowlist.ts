const TOKEN = /[ \t]+|(&&|\|\||[|;\n])|((?:[\p{L}\p{N}_@%+=:,./-]|'[^']*'|"[^"$`\\!]*")+)/uy;
/** Flags with which the usual filters would open or make a file. */
const FILE_FLAG = /^-[^-]*[ofrRT]/;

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
    (safeBins.includes(program) &&
      args.every((arg, index) =>
        /^-\w+$/.test(arg) ? !FILE_FLAG.test(arg) : /^\d+$/.test(arg) && /^-[ncf]$/.test(args[index - 1] ?? ""),
      ));
  const commands = simpleCommands(line);
  return Boolean(commands?.length && commands.every(allowed));
}
