import { sha256 } from "../../disk/hash.js";
import { rhythmText, savingText } from "../../text/advice.js";
import { dollars, figure, share } from "../../text/figures.js";
import type { Group } from "../../text/labels.js";
import { GROUPS } from "../../text/labels.js";
import { type Notice, plural } from "../../text/notice.js";
import { type RequestPart, tokensIn } from "../parts.js";
import { SCRIPT, STYLES } from "./assets.js";
import { html, Markup } from "./markup.js";
import { treemapStyles } from "./treemap.js";
import type { MapRow, MapView } from "./view.js";

const PLACES = {
  stable: "above the cache boundary",
  dynamic: "below the cache boundary",
  conversation: "in the conversation",
};
const MARKS = { cut: "The file did not fit, and was cut.", superseded: "A later update has changed some of this." };
const MAX_ALERTS = 3;
const MAX_RANKED = 4;

type Parts = readonly RequestPart[];

const bySize = (a: { tokens: number }, b: { tokens: number }): number => b.tokens - a.tokens;

/** The groups that have any part, the largest first. */
const groupsOf = (parts: Parts): { group: Group; own: RequestPart[]; tokens: number }[] =>
  (Object.keys(GROUPS) as Group[])
    .map((group) => ({ group, own: parts.filter((part) => part.group === group) }))
    .map((one) => ({ ...one, tokens: tokensIn(one.own) }))
    .filter(({ tokens }) => tokens)
    .sort(bySize);

const noticeItem = ({ level, message, fix }: Notice): Markup =>
  html`<li class="${level}"><b>${level}</b> ${message} <span class="quiet">${fix}</span></li>`;

function header({ about, stats, notices }: MapView): Markup {
  const alerts = notices.filter(({ level, code }) => level !== "info" || code === "files-missing");
  const more = alerts.length - MAX_ALERTS;
  return html`<header>
<div><h1>Context map</h1><p class="quiet">${about}</p></div>
<dl>${stats.map(([label, value]) => html`<div><dt>${label}</dt><dd>${value}</dd></div>`)}</dl></header>
${alerts.length > 0 && html`<ul class="alerts">${alerts.slice(0, MAX_ALERTS).map(noticeItem)}${more > 0 && html`<li><a href="#notices">${more} more under Notices</a></li>`}</ul>`}`;
}

function treemapCard(parts: Parts, shown: number): Markup {
  const stable = tokensIn(parts.filter(({ placement }) => placement === "stable"));
  const legend = groupsOf(parts).map(
    ({ group, tokens }) =>
      html`<li class="key ${group}">${GROUPS[group]} <span class="quiet">${figure(tokens)}</span></li>`,
  );
  const tiles = parts.map(({ group, name, tokens, mark }, index) => {
    const label = `${name}, ${mark ? `${mark}, ` : ""}${figure(tokens)} tokens, ${GROUPS[group]}`;
    return html`<button class="tile ${group} ${mark && "marked"}" id="tile-${index}" data-part="${index}" title="${label}" aria-label="${label}" aria-pressed="${String(index === shown)}" tabindex="${index === shown ? 0 : -1}"><span><b>${name}</b><small>${figure(tokens)}</small> ${mark && html`<mark>${mark}</mark>`}</span></button>`;
  });
  return html`<section class="card"><h2>Where the tokens go</h2>
<ul class="legend">${legend}</ul>
<div class="map" role="group" aria-label="Parts of the request. Arrow keys move through them in order.">${tiles}<div class="boundary"></div></div>
<p class="sides"><span><b>${figure(stable)}</b> before the dashed cache boundary, shared between sessions</span>
<span><b>${figure(tokensIn(parts) - stable)}</b> after it, this session's own</span></p></section>`;
}

function readerCard(parts: Parts, shown: number): Markup {
  const total = tokensIn(parts);
  // HTML drops a line break that directly follows <pre>, so each gets one to spare.
  const articles = parts.map(
    ({ group, name, tokens, placement, source, mark, text }, index) => html`<article${index !== shown && html` hidden`}>
<h3 class="key ${group}"><bdi>${name}</bdi></h3>
<p>${figure(tokens)} tokens (${share(tokens, total)}), ${PLACES[placement]}. ${mark && html`<mark>${MARKS[mark]}</mark>`}</p>
<p class="quiet">Source: <bdi>${source ?? GROUPS[group].toLowerCase()}</bdi></p>
<pre tabindex="0">\n${text}</pre></article>`,
  );
  return html`<section class="card" id="reader" aria-label="The selected part">${articles}</section>`;
}

function adviceCard({ advice, rhythm }: MapView): Markup {
  const items = advice.map(
    (one) => html`<li><b>${savingText(one)}.</b> ${one.message} <span class="quiet">${one.fix}</span></li>`,
  );
  return html`<section class="card"><h2>To pay less</h2><ol class="notices">${items}</ol><p class="quiet">${rhythmText(rhythm)}</p></section>`;
}

const partButton = (parts: Parts, part: RequestPart): Markup =>
  html`<button data-part="${parts.indexOf(part)}">${part.name}</button>`;

function rankingCard(parts: Parts): Markup {
  const rows = groupsOf(parts).map(({ group, own, tokens }) => {
    const largest = own.toSorted(bySize).slice(0, MAX_RANKED);
    const named = largest.map(
      (part) => html`<li>${partButton(parts, part)} <span class="quiet">(${figure(part.tokens)})</span></li>`,
    );
    return html`<tr><td class="figures">${figure(tokens)}</td><td class="key ${group}">${GROUPS[group]}, ${plural(own.length, "part")}</td><td><ul class="legend">${named}</ul></td></tr>`;
  });
  return html`<section class="card"><h2>The largest costs</h2><table class="ranking">${rows}</table></section>`;
}

function turnsCard({ rows, counted }: MapView): Markup {
  const most = rows.flatMap(({ inputs }) => inputs).reduce((widest, { input }) => Math.max(widest, input), 0);
  const bar = ({ input, cacheRead }: MapRow["inputs"][number]): Markup =>
    html`<svg aria-hidden="true"><rect class="cached" width="${share(cacheRead, most)}"/><rect class="processed" x="${share(cacheRead, most)}" width="${share(input - cacheRead, most)}"/></svg>`;
  const items = rows.map(({ label, kind, cause, missed, inputs, cacheUnreported, dollars: cost }) => {
    const [input = 0, cached = 0] = (["input", "cacheRead"] as const).map((key) =>
      inputs.reduce((sum, one) => sum + one[key], 0),
    );
    const notes = [inputs.length > 1 && plural(inputs.length, "request"), cost !== undefined && dollars(cost)];
    return html`<li class="${kind} ${missed && "warning"}"><span>${label}</span>
<span class="bars">${inputs.map(bar)}</span>
<span class="figures">${input && !cacheUnreported ? `${figure(cached)} + ${figure(input - cached)}` : "not reported"}</span>
<span><b>${missed ? `miss, ${kind}` : kind}</b> <span class="${kind === "keep" && !missed && "quiet"}">${cause}</span> <span class="quiet">${notes.filter(Boolean).join(" · ")}</span></span></li>`;
  });
  return html`<section class="card"><h2>Turn by turn</h2>
<ul class="legend"><li class="key cached">Cached</li><li class="key processed">Processed</li><li class="quiet">Input tokens, ${counted}. Each request has a bar.</li></ul>
<ol class="turns">${items}</ol></section>`;
}

function partsCard(parts: Parts): Markup {
  const [total, boundary] = [tokensIn(parts), parts.findIndex(({ placement }) => placement !== "stable")];
  const rows = parts.map((part, index) => [
    index === boundary && html`<tr class="divide"><td colspan="3">Cache boundary</td></tr>`,
    html`<tr><td class="key ${part.group}"><button data-part="${index}">${part.name}</button></td><td class="figures">${figure(part.tokens)}</td><td class="figures">${share(part.tokens, total)}</td></tr>`,
  ]);
  return html`<details class="card"><summary>Every part, in the order sent</summary>
<table><tr><th>Part</th><th class="figures">Tokens</th><th class="figures">Share</th></tr>${rows}</table></details>`;
}

const noticesCard = (notices: readonly Notice[]): Markup =>
  html`<section class="card" id="notices"><h2>Notices</h2><ul class="notices">${notices.length ? notices.map(noticeItem) : html`<li class="quiet">Nothing was cut, skipped or withheld.</li>`}</ul></section>`;

const allowed = (source: string): string => `'sha256-${Buffer.from(sha256(source), "hex").toString("base64")}'`;

export function page(view: MapView): string {
  const { parts } = view;
  const styles = STYLES + treemapStyles(parts);
  const policy = `default-src 'none'; style-src ${allowed(styles)}; script-src ${allowed(SCRIPT)}; base-uri 'none'; form-action 'none'`;
  const shown = parts.reduce((best, { tokens }, index) => (tokens > (parts[best]?.tokens ?? 0) ? index : best), 0);
  return html`<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Context map: ${view.title}</title>
<style>${new Markup(styles)}</style></head>
<body>${header(view)}
<main>${treemapCard(parts, shown)}${readerCard(parts, shown)}
${rankingCard(parts)}${view.advice.length > 0 && adviceCard(view)}${view.rows.length > 0 && turnsCard(view)}${partsCard(parts)}${noticesCard(view.notices)}</main>
<footer class="quiet">${view.footer}</footer>
<script>${new Markup(SCRIPT)}</script></body></html>
`.text;
}
