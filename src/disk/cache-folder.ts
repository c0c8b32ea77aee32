// The launcher loads this file, and an import of Node's modules would slow its start.
const { isAbsolute, join } = process.getBuiltinModule("node:path");

/** Where the command keeps its compiled code. A relative XDG_CACHE_HOME does not count, as its specification says. */
export const cacheFolder = (home: string, { XDG_CACHE_HOME: base = "" }: NodeJS.ProcessEnv): string =>
  join(isAbsolute(base) ? base : join(home, ".cache"), "proem");
