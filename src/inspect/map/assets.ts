export const STYLES = `
:root { color-scheme: light dark; --page: #f7f6f2; --card: #fff; --ink: #1d2125; --quiet: #59616a; --rule: #dddbd3;
  --tools: #cbbdf0; --sections: #c9d1d9; --skills: #f6d68a; --files: #9cc8f0; --updates: #f7ab94; --history: #a5dbbb;
  --turn: #f3b9d6; --cached: #2f7fc4; --processed: #e07a1f; --warning: #9a5b00; --error: #b3261e }
@media (prefers-color-scheme: dark) {
  :root { --page: #131619; --card: #1c2024; --ink: #eceff2; --quiet: #a3acb6; --rule: #343a41;
    --tools: #54448c; --sections: #454e58; --skills: #735813; --files: #215685; --updates: #8f402a; --history: #226144;
    --turn: #80365c; --cached: #56a3e8; --processed: #f0994a; --warning: #f0b95c; --error: #ff9088 }
}
* { box-sizing: border-box }
body { margin: 0 auto; max-width: 1280px; padding: 24px; background: var(--page); color: var(--ink);
  font: 14px/1.45 system-ui, sans-serif; font-variant-numeric: tabular-nums; overflow-wrap: anywhere }
h1, h2, h3, p, dl, dd, ul, ol, pre { margin: 0; padding: 0 }
h1 { font-size: 24px; letter-spacing: -0.02em }
h2, h3 { font-size: 15px }
ul, ol { list-style: none }
button { font: inherit; color: inherit; border: 0; padding: 0; background: none; cursor: pointer; text-align: left }
:focus-visible { outline: 3px solid var(--cached); outline-offset: 1px }
.quiet, dt, th { color: var(--quiet); font-weight: 400 }
header { display: flex; flex-wrap: wrap; gap: 12px 40px; justify-content: space-between; align-items: end }
header dl { display: flex; flex-wrap: wrap; gap: 8px 32px }
header dt { font-size: 12px }
header dd { font-size: 22px; font-weight: 650; line-height: 1.2 }
.card { margin-top: 16px; padding: 16px; min-width: 0; background: var(--card); border: 1px solid var(--rule); border-radius: 10px }
main { display: grid; grid-template-columns: minmax(0, 2fr) minmax(0, 1fr); column-gap: 16px; align-items: start }
main > * { grid-column: 1 }
a { color: inherit }
mark { padding: 0 4px; border-radius: 3px; background: var(--warning); color: var(--card); font-weight: 650 }
.alerts { margin-top: 12px; padding: 8px 12px; border-left: 4px solid var(--warning); background: var(--card) }
.alerts li { overflow: hidden; white-space: nowrap; text-overflow: ellipsis }
.legend { display: flex; flex-wrap: wrap; gap: 2px 16px; margin: 8px 0; font-size: 13px }
.key::before { content: ""; display: inline-block; width: 11px; height: 11px; margin-right: 6px; border-radius: 3px;
  vertical-align: -1px; background: var(--colour) }
.tools { --colour: var(--tools) } .sections { --colour: var(--sections) } .skills { --colour: var(--skills) }
.files { --colour: var(--files) } .updates { --colour: var(--updates) } .history { --colour: var(--history) }
.turn { --colour: var(--turn) } .cached { --colour: var(--cached) } .processed { --colour: var(--processed) }
.map { position: relative }
.tile { position: absolute; overflow: hidden; background: var(--colour); border-radius: 4px; container-type: size;
  box-shadow: inset 0 0 0 1px var(--card) }
.tile > span { position: absolute; inset: 4px 4px auto 6px; font-size: 11.5px; line-height: 1.3 }
.tile mark { white-space: nowrap }
.tile b { display: block; font-weight: 500; overflow: hidden; white-space: nowrap; text-overflow: ellipsis }
@container (max-width: 36px) or (max-height: 22px) { .tile > span { display: none } }
@container (max-height: 38px) { .tile small { display: none } }
.marked { background-image: repeating-linear-gradient(135deg, transparent 0 7px, color-mix(in srgb, var(--card) 45%, transparent) 7px 10px) }
.tile:hover { filter: brightness(1.08) }
.tile[aria-pressed="true"] { box-shadow: inset 0 0 0 2px var(--ink) }
.tile:focus-visible { z-index: 2 }
.boundary { position: absolute; inset: -6px auto -6px var(--cut); margin-left: -1px; border-left: 2px dashed var(--ink); pointer-events: none }
.sides { display: flex; justify-content: space-between; gap: 16px; margin-top: 10px; font-size: 13px }
.sides > :last-child { text-align: right }
#reader { position: sticky; top: 16px; grid-area: 1 / 2 / span 7; height: min(100vh - 32px, 720px) }
#reader article { position: absolute; inset: 16px; display: flex; flex-direction: column; gap: 4px }
#reader article[hidden] { display: none }
pre { flex: 1; margin-top: 6px; padding: 10px; overflow: auto; white-space: pre-wrap; unicode-bidi: plaintext;
  font: 12px/1.5 ui-monospace, monospace; background: var(--page); border-radius: 6px }
.turns li { display: grid; grid-template-columns: 6em minmax(0, 3fr) 8.5em minmax(0, 6fr); gap: 0 14px; align-items: center;
  padding: 4px 0; border-top: 1px solid var(--rule) }
.bars { display: grid; gap: 1px }
.turns svg { width: 100%; height: 6px }
.turns svg:only-child { height: 14px }
.turns rect { fill: var(--colour); height: 100% }
.figures { text-align: right; white-space: nowrap }
.rebase b, .warning b { color: var(--warning) }
.error b { color: var(--error) }
.notices li { padding: 6px 0; border-top: 1px solid var(--rule) }
.notices { margin-top: 8px }
summary { cursor: pointer; font-size: 15px; font-weight: 700 }
table { width: 100%; margin-top: 8px; border-collapse: collapse; text-align: left }
td, th { padding: 4px 8px 4px 0; border-top: 1px solid var(--rule) }
.ranking .key { white-space: nowrap }
.ranking .legend { margin: 0 }
td button { text-decoration: underline; text-decoration-color: var(--rule); text-underline-offset: 3px }
.divide td { border-top: 2px dashed var(--ink); color: var(--quiet) }
footer { margin-top: 16px; font-size: 13px }
@media (max-width: 900px) {
  main { display: flex; flex-direction: column; align-items: stretch }
  #reader { order: 1; top: auto; bottom: 0; z-index: 3; height: 34vh; border-color: var(--ink) }
  .ranking .key { white-space: normal }
  .turns li { grid-template-columns: 6.5em minmax(0, 1fr) auto; column-gap: 8px }
  .turns li > :last-child { grid-column: 1 / -1 }
}
@media (forced-colors: active) {
  .tile, .key::before, .turns svg, mark { forced-color-adjust: none }
  .tile { border: 1px solid CanvasText; color: var(--ink) }
  .tile[aria-pressed="true"] { border: 3px solid Highlight }
  .tile:focus-visible { outline-color: Highlight }
}
@media (max-width: 640px) {
  body { padding: 12px }
  .card { padding: 12px }
  .boundary { inset: var(--cut) -6px auto; margin: -1px 0 0; border-left: 0; border-top: 2px dashed var(--ink) }
}
`;

/** It only shows and hides what is in the page already, so no workspace text passes through it. */
export const SCRIPT = `
const tiles = [...document.querySelectorAll(".tile")];
const articles = [...document.querySelectorAll("#reader article")];
let shown = articles.findIndex((article) => !article.hidden);

function show(index) {
  for (const [at, on] of [[shown, false], [index, true]]) {
    articles[at].hidden = !on;
    tiles[at].tabIndex = on ? 0 : -1;
    tiles[at].setAttribute("aria-pressed", on);
  }
  shown = index;
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-part]");
  if (button) show(Number(button.dataset.part));
});

document.querySelector(".map").addEventListener("keydown", (event) => {
  const next = { ArrowRight: shown + 1, ArrowDown: shown + 1, ArrowLeft: shown - 1, ArrowUp: shown - 1, Home: 0, End: tiles.length - 1 }[event.key];
  if (!tiles[next] || event.altKey || event.metaKey) return;
  event.preventDefault();
  show(next);
  tiles[next].focus({ preventScroll: true });
});
`;
