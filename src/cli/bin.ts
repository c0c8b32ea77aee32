#!/usr/bin/env node
// Node 22 and later can keep compiled code between runs, but only for modules that load after this call.
(process.getBuiltinModule("node:module") as { enableCompileCache?(): unknown }).enableCompileCache?.();
await (await import("./main.js")).main();

export {};
