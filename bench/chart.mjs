import { writeFileSync } from "node:fs";

const LOOKS = { proem: ["Proem", "#0b7a53"], pi: ["pi", "#2f63c4"], openclaw: ["OpenClaw", "#c2410c"] };
const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [820, 420, 72, 150, 48, 110];

/** Draws each subject's running total of processed tokens over the day. */
export function writeChart(path, series, steps) {
  const most = Math.max(...Object.values(series).flat());
  const unit = 10 ** Math.floor(Math.log10(most));
  const gap = most / unit > 5 ? unit * 2 : most / unit > 2 ? unit : unit / 2;
  const ticks = Array.from({ length: Math.ceil(most / gap) + 1 }, (_, index) => index * gap);
  const x = (turn) => (LEFT + (turn * (WIDTH - LEFT - RIGHT)) / (steps.length - 1)).toFixed(1);
  const y = (tokens) => (HEIGHT - BOTTOM - (tokens * (HEIGHT - TOP - BOTTOM)) / ticks.at(-1)).toFixed(1);
  const number = (value) => value.toLocaleString("en-US");
  const title = "Tokens processed after the first request, over one day of 24 turns";
  const parts = [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${HEIGHT}" font-family="system-ui, sans-serif" font-size="12" fill="#444">`,
    `<title>${title}</title><rect width="${WIDTH}" height="${HEIGHT}" rx="8" fill="#fff"/>`,
    `<text x="${LEFT}" y="26" font-size="15" font-weight="600" fill="#111">${title}</text>`,
    ...ticks.map(
      (tick) =>
        `<path d="M${LEFT} ${y(tick)}H${WIDTH - RIGHT}" stroke="#e5e5e5"/><text x="${LEFT - 8}" y="${y(tick)}" dy="4" text-anchor="end">${number(tick)}</text>`,
    ),
    ...steps.map(({ label }, turn) =>
      label
        ? `<text transform="translate(${x(turn)} ${HEIGHT - BOTTOM + 14}) rotate(-45)" text-anchor="end" font-size="11">${label}</text>`
        : "",
    ),
    ...Object.entries(series).map(([name, totals]) => {
      const [label, colour] = LOOKS[name];
      const points = totals.map((total, turn) => `${x(turn)},${y(total)}`).join(" ");
      return `<polyline points="${points}" fill="none" stroke="${colour}" stroke-width="2.5" stroke-linejoin="round"/><text x="${WIDTH - RIGHT + 8}" y="${y(totals.at(-1))}" dy="4" fill="${colour}" font-size="13" font-weight="600">${label} ${number(totals.at(-1))}</text>`;
    }),
    "</svg>\n",
  ];
  writeFileSync(path, parts.filter(Boolean).join("\n"));
}
