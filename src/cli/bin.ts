#!/usr/bin/env node
// Starts the bundled command from V8's cached code. Node's own compile cache is absent on Node 20, and keeps only a
// module's top level; this one is taken after a run, so it has every function that the command used.
import { cacheFolder } from "../disk/cache-folder.js";

const fs = process.getBuiltinModule("node:fs");
const { dirname, isAbsolute, join } = process.getBuiltinModule("node:path");

const bundle = join(dirname(import.meta.filename), "command.cjs");
const source = fs.readFileSync(bundle, "latin1");
// V8 checks only the source's length, so the cache starts with the bundle's first line, which holds its hash.
const version = Buffer.from(source.slice(0, source.indexOf("\n")));

/** The cache only saves time, so no error in it may fail a command. */
function attempt<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

/** Cached code runs as this user, so there is no cache unless nobody else can have written it. */
function cacheFile(): string | undefined {
  const folder = cacheFolder(process.getBuiltinModule("node:os").homedir(), process.env);
  if (!isAbsolute(folder)) return undefined;
  fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
  const stats = fs.lstatSync(folder);
  if (!stats.isDirectory() || stats.uid !== process.getuid?.() || stats.mode & 0o077) return undefined;
  const command = /^[a-z]{1,10}$/.exec(process.argv[2] ?? "")?.[0] ?? "help";
  return join(folder, `${process.version}-${process.arch}-${command}`);
}

/**
 * V8 crashes on damaged code, so the file holds it twice and the two copies must agree. Comparing them is quicker than
 * loading any of Node's modules that can make a checksum.
 */
function load(file: string): Buffer | undefined {
  const saved = fs.readFileSync(file);
  const copies = saved.subarray(version.length);
  const code = copies.subarray(0, copies.length / 2);
  const sound = saved.subarray(0, version.length).equals(version) && code.equals(copies.subarray(code.length));
  return sound ? code : undefined;
}

function save(file: string, code: Buffer): void {
  const draft = `${file}.${process.pid}`;
  try {
    fs.writeFileSync(draft, Buffer.concat([version, code, code]), { mode: 0o600 });
    fs.renameSync(draft, file);
  } finally {
    fs.rmSync(draft, { force: true });
  }
}

const file = attempt(cacheFile);
const cachedData = file ? attempt(() => load(file)) : undefined;
const script = new (process.getBuiltinModule("node:vm").Script)(source, { filename: bundle, cachedData });

if (file && (!cachedData || script.cachedDataRejected)) {
  process.once("exit", (code) => {
    // A run that failed or only printed its help would cache too little.
    if (!code && !process.argv.includes("--help")) attempt(() => save(file, script.createCachedData()));
  });
}

script
  .runInThisContext()(process.getBuiltinModule("node:module").createRequire(bundle), import.meta)
  .main();
