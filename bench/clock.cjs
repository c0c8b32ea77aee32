// Preloaded into each subject during the day, to move its clock by the milliseconds in the file that BENCH_CLOCK names.
const { readFileSync } = require("node:fs");

const file = process.env.BENCH_CLOCK;
const RealDate = Date;
const realNow = Date.now;
let offset = 0;
let readAt = 0;

function now() {
  if (realNow() - readAt > 200) {
    offset = Number(readFileSync(file, "utf8")) || offset;
    readAt = realNow();
  }
  return realNow() + offset;
}

if (file) {
  RealDate.now = now;
  globalThis.Date = new Proxy(RealDate, {
    construct: (target, args, newTarget) => Reflect.construct(target, args.length ? args : [now()], newTarget),
  });
}
