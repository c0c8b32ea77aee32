// Preloaded into each subject during the day. Every instant after the one in the file that BENCH_MIDNIGHT names is
// shown as a day later. The clock itself is left alone, since the subjects' locks and leases rest on it.
const { readFileSync } = require("node:fs");

const file = process.env.BENCH_MIDNIGHT;
const { prototype } = Intl.DateTimeFormat;
const format = Object.getOwnPropertyDescriptor(prototype, "format").get;
const { formatToParts } = prototype;
const shifted = (at = Date.now()) => Number(at) + (Number(at) >= Number(readFileSync(file, "utf8")) ? 86_400_000 : 0);

if (file) {
  Object.defineProperties(prototype, {
    format: {
      get() {
        return (at) => format.call(this)(shifted(at));
      },
    },
    formatToParts: {
      value(at) {
        return formatToParts.call(this, shifted(at));
      },
    },
  });
}
