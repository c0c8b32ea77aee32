// Preloaded into Proem during a clocked day. It runs ahead by the milliseconds in the file that BENCH_CLOCK names.
const { readFileSync } = require("node:fs");

const { now } = Date;
const shifted = () => now() + Number(readFileSync(process.env.BENCH_CLOCK, "utf8"));

globalThis.Date = new Proxy(Object.assign(Date, { now: shifted }), {
  construct: (Real, given) => new Real(...(given.length ? given : [shifted()])),
});
