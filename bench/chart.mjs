import { writeFileSync } from "node:fs";

const COLOURS = { Proem: "#0b7a53", pi: "#2f63c4", OpenClaw: "#c2410c" };
const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [860, 380, 72, 270, 48, 40];
const LABEL_HEIGHT = 16;
const TITLE = "The bill for 24 messages over 12 hours, in plain input tokens";

/** Draws each series of `[minute, running total]`. */
export function writeChart(path, series) {
  const ends = Object.entries(series).sort(([, a], [, b]) => b.at(-1)[1] - a.at(-1)[1]);
  const [minutes, most] = ends[0][1].at(-1);
  const unit = 10 ** Math.floor(Math.log10(most));
  const ticks = Array.from({ length: Math.ceil(most / unit) + 1 }, (_, index) => index * unit);
  const x = (minute) => Math.round(LEFT + (minute * (WIDTH - LEFT - RIGHT)) / minutes);
  const y = (tokens) => Math.round(HEIGHT - BOTTOM - (tokens * (HEIGHT - TOP - BOTTOM)) / ticks.at(-1));
  const number = (value) => Math.round(value).toLocaleString("en-US");
  let labelY = 0;
  const parts = [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${HEIGHT}" font-family="system-ui, sans-serif" font-size="12" fill="#444">`,
    `<title>${TITLE}</title><rect width="${WIDTH}" height="${HEIGHT}" rx="8" fill="#fff"/>`,
    `<text x="${LEFT}" y="26" font-size="15" font-weight="600" fill="#111">${TITLE}</text>`,
    ...ticks.map(
      (tick) =>
        `<path d="M${LEFT} ${y(tick)}H${WIDTH - RIGHT}" stroke="#e5e5e5"/><text x="${LEFT - 8}" y="${y(tick)}" dy="4" text-anchor="end">${number(tick)}</text>`,
    ),
    ...[0, 3, 6, 9, 12].map(
      (hour) => `<text x="${x(60 * hour)}" y="${HEIGHT - 18}" text-anchor="middle">${hour} h</text>`,
    ),
    ...ends.map(([label, totals]) => {
      const [program] = /\w+/.exec(label);
      const colour = COLOURS[label.includes("proxy") ? "Proem" : program];
      const points = totals.map(([minute, total]) => `${x(minute)},${y(total)}`).join(" ");
      labelY = Math.max(y(totals.at(-1)[1]), labelY + LABEL_HEIGHT);
      return `<polyline points="${points}" fill="none" stroke="${colour}" stroke-width="2.5" stroke-linejoin="round"${label === program ? "" : ' stroke-dasharray="5 4"'}/><text x="${WIDTH - RIGHT + 8}" y="${labelY}" dy="4" fill="${colour}" font-weight="600">${label} ${number(totals.at(-1)[1])}</text>`;
    }),
    "</svg>\n",
  ];
  writeFileSync(path, parts.join("\n"));
}
