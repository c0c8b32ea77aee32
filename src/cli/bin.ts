#!/usr/bin/env node
// Starts the bundled command from V8's cached code. Node's own compile cache is absent on Node 20, and keeps only a
// module's top level; this one is taken after a run, so it has every function that the command used.
const fs = process.getBuiltinModule("node:fs");
const { dirname, join } = process.getBuiltinModule("node:path");

const bundle = join(dirname(import.meta.filename), "command.cjs");
const source = fs.readFileSync(bundle, "latin1");
// V8 checks only the source's length, so the cache starts with the bundle's first line, which holds its hash.
const version = Buffer.from(source.slice(0, source.indexOf("\n")));
const user = process.getuid?.();
const folder = join(process.getBuiltinModule("node:os").tmpdir(), `proem-code-${user}`);
const file = join(folder, `${process.version}-${/^[a-z]{1,10}$/.exec(process.argv[2] ?? "")?.[0] ?? "help"}`);

/** The cache only saves time, so no fault in it may fail a command. */
function attempt<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

/** Cached code runs as this user, so nobody else may have been able to write it. */
function folderIsPrivate(): boolean {
  fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
  const stats = fs.lstatSync(folder);
  return stats.isDirectory() && stats.uid === user && !(stats.mode & 0o077);
}

const usable = attempt(folderIsPrivate);
const saved = usable ? attempt(() => fs.readFileSync(file)) : undefined;
const cachedData = saved?.subarray(0, version.length).equals(version) ? saved.subarray(version.length) : undefined;
const script = new (process.getBuiltinModule("node:vm").Script)(source, { filename: bundle, cachedData });

if (usable && (!cachedData || script.cachedDataRejected)) {
  process.once("exit", (code) =>
    attempt(() => {
      // A run that failed or only printed its help would cache too little.
      if (code || process.argv.includes("--help")) return;
      fs.writeFileSync(`${file}.${process.pid}`, Buffer.concat([version, script.createCachedData()]), { flush: true });
      fs.renameSync(`${file}.${process.pid}`, file);
    }),
  );
}

script
  .runInThisContext()(process.getBuiltinModule("node:module").createRequire(bundle), import.meta)
  .main();

export {};
