import { sha256 } from "../../disk/hash.js";
import { dollars, figure, share } from "../../text/figures.js";
import type { Group } from "../../text/labels.js";
import { GROUPS, runByNote, tokenizerNote } from "../../text/labels.js";
import { type Notice, plural } from "../../text/notice.js";
import { loadTokenCounter } from "../../tokens/count.js";
import type { Runtime } from "../../turn/turn.js";
import { type ContextReport, measure, withoutText } from "../context.js";
import { nextTurn, type ReportFacts } from "../next-turn.js";
import type { RequestPart } from "../parts.js";
import { type TimelineRow, timelineOf } from "../timeline.js";
import { SCRIPT, STYLES } from "./assets.js";
import { html, Markup } from "./markup.js";
import { treemapStyles } from "./treemap.js";

export interface ContextMap extends ContextReport {
  /** A whole page that loads nothing. It holds all the text that this audience's model gets. */
  html: string;
}

type Report = ContextReport<RequestPart>;

const PLACES = {
  stable: "above the cache boundary",
  dynamic: "below the cache boundary",
  conversation: "in the conversation",
};

function header({ workspace, model, audience, session, totalTokens, window }: Report): Markup {
  const about = [
    workspace,
    model,
    `${audience} audience`,
    session && `session ${session.key}, ${plural(session.turns, "turn")}`,
  ];
  const stat = (label: string, value: string): Markup => html`<div><dt>${label}</dt><dd>${value}</dd></div>`;
  const usage = session?.usage.input ? session.usage : undefined;
  return html`<header>
<div><h1>Context map</h1><p class="quiet">${about.filter(Boolean).join(" · ")}</p></div>
<dl>${[
    stat("Tokens in the next request", figure(totalTokens)),
    window !== undefined && stat(`Of the ${figure(window)} window`, share(totalTokens, window)),
    usage && stat("Cache hits so far", share(usage.cacheRead, usage.input)),
    usage && stat("Cost so far", session?.cost ? dollars(session.cost.dollars) : "unknown"),
    usage && session?.cost ? stat("Saved against no cache", dollars(session.cost.saved)) : undefined,
  ]}</dl></header>`;
}

function treemapCard({ parts, groups, totalTokens, stableTokens }: Report, shown: number): Markup {
  const legend = (Object.keys(GROUPS) as Group[])
    .filter((group) => groups[group])
    .map(
      (group) =>
        html`<li class="key ${group}">${GROUPS[group]} <span class="quiet">${figure(groups[group])}</span></li>`,
    );
  const tiles = parts.map(({ group, name, tokens }, index) => {
    const label = `${name}, ${figure(tokens)} tokens, ${GROUPS[group]}`;
    return html`<button class="tile ${group}" id="tile-${index}" data-part="${index}" title="${label}" aria-label="${label}" aria-pressed="${String(index === shown)}" tabindex="${index === shown ? 0 : -1}"><span><b>${name}</b><small>${figure(tokens)}</small></span></button>`;
  });
  return html`<section class="card"><h2>Where the tokens go</h2>
<ul class="legend">${legend}</ul>
<div class="map" role="group" aria-label="Parts of the request. Arrow keys move through them in order.">${tiles}<div class="boundary"></div></div>
<p class="sides"><span><b>${figure(stableTokens)}</b> before the dashed cache boundary, shared between sessions</span>
<span><b>${figure(totalTokens - stableTokens)}</b> after it, this session's own</span></p></section>`;
}

function readerCard({ parts, totalTokens }: Report, shown: number): Markup {
  // HTML drops a line break that directly follows <pre>, so each gets one to spare.
  const articles = parts.map(
    ({ group, name, tokens, placement, source, text }, index) => html`<article${index !== shown && html` hidden`}>
<h3 class="key ${group}"><bdi>${name}</bdi></h3>
<p>${figure(tokens)} tokens (${share(tokens, totalTokens)}), ${PLACES[placement]}</p>
<p class="quiet">Source: <bdi>${source ?? GROUPS[group].toLowerCase()}</bdi></p>
<pre tabindex="0">\n${text}</pre></article>`,
  );
  return html`<section class="card" id="reader" aria-label="The selected part">${articles}</section>`;
}

function turnsCard(rows: readonly TimelineRow[]): Markup {
  const most = rows.reduce((widest, { usage }) => Math.max(widest, usage.input), 0);
  const items = rows.map(({ turn, trigger, kind, cause, noteTokens, cost, usage: { input, cacheRead } }) => {
    const cached = share(cacheRead, most);
    const processed = share(input - cacheRead, most);
    return html`<li class="${kind}"><span>${turn} <span class="quiet">${trigger}</span></span>
<svg aria-hidden="true"><rect class="cached" height="14" width="${cached}"/><rect class="processed" height="14" x="${cached}" width="${processed}"/></svg>
<span class="figures">${input ? `${figure(cacheRead)} + ${figure(input - cacheRead)}` : "not reported"}</span>
<span><b>${kind}</b> <span class="${kind === "keep" && "quiet"}">${cause}${noteTokens ? ` (${figure(noteTokens)} tokens)` : ""}</span>${input && cost ? html` <span class="quiet">${dollars(cost.dollars)}</span>` : ""}</span></li>`;
  });
  return html`<section class="card"><h2>Turn by turn</h2>
<ul class="legend"><li class="key cached">Cached</li><li class="key processed">Processed</li><li class="quiet">Input tokens, as the provider reported them</li></ul>
<ol class="turns">${items}</ol></section>`;
}

function noticesCard(notices: readonly Notice[]): Markup {
  const items = notices.map(
    ({ level, message, fix }) =>
      html`<li class="${level}"><b>${level}</b> ${message} <span class="quiet">${fix}</span></li>`,
  );
  return html`<section class="card"><h2>Notices</h2><ul class="notices">${items.length ? items : html`<li class="quiet">Nothing was cut, skipped or withheld.</li>`}</ul></section>`;
}

function partsCard({ parts, totalTokens }: Report): Markup {
  const boundary = parts.findIndex(({ placement }) => placement !== "stable");
  const rows = parts.map(({ group, name, tokens }, index) => [
    index === boundary && html`<tr class="divide"><td colspan="3">Cache boundary</td></tr>`,
    html`<tr><td class="key ${group}"><button data-part="${index}">${name}</button></td><td class="figures">${figure(tokens)}</td><td class="figures">${share(tokens, totalTokens)}</td></tr>`,
  ]);
  return html`<details class="card"><summary>Every part, in the order sent</summary>
<table><tr><th>Part</th><th class="figures">Tokens</th><th class="figures">Share</th></tr>${rows}</table></details>`;
}

const allowed = (source: string): string => `'sha256-${Buffer.from(sha256(source), "hex").toString("base64")}'`;

function page(report: Report, rows: readonly TimelineRow[]): string {
  const { parts, runBy } = report;
  const styles = STYLES + treemapStyles(parts);
  const policy = `default-src 'none'; style-src ${allowed(styles)}; script-src ${allowed(SCRIPT)}; base-uri 'none'; form-action 'none'`;
  const shown = parts.reduce((best, { tokens }, index) => (tokens > (parts[best]?.tokens ?? 0) ? index : best), 0);
  return html`<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Context map: ${report.agent}</title>
<style>${new Markup(styles)}</style></head>
<body>${header(report)}
<main><div class="top">${treemapCard(report, shown)}${readerCard(report, shown)}</div>
${rows.length > 0 && turnsCard(rows)}${noticesCard(report.notices)}${partsCard(report)}</main>
<footer class="quiet">${tokenizerNote(report.estimate)} ${runBy && runByNote(runBy)}</footer>
<script>${new Markup(SCRIPT)}</script></body></html>
`.text;
}

export async function contextMap(runtime: Runtime, facts: ReportFacts): Promise<ContextMap> {
  const report = await measure(await nextTurn(runtime, facts), facts.session);
  const entries = facts.session ? await (await runtime.sessions()).entries(facts.session) : [];
  return { ...withoutText(report), html: page(report, timelineOf(entries, await loadTokenCounter())) };
}
