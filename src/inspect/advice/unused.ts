import { basename, dirname } from "node:path";
import type { Entry } from "../../session/format.js";
import { listSome, plural } from "../../text/notice.js";
import { word } from "../../text/quote.js";
import { textOf } from "../../wire/messages.js";
import { type RequestPart, tokensIn } from "../parts.js";
import type { Tip } from "./tip.js";

function tipFor(noun: "skill" | "tool", unused: RequestPart[], within: string, fix: string): Tip[] {
  const names = unused.toSorted((a, b) => b.tokens - a.tokens).map(({ name }) => name);
  const message = `In ${within}, the agent never used ${plural(names.length, noun)}: ${listSome(names.map(word), 12)}.`;
  return names.length ? [{ code: `unused-${noun}s`, message, fix, tokens: tokensIn(unused), names }] : [];
}

export const unusedToolTips = (
  parts: readonly RequestPart[],
  called: Set<string>,
  within: string,
  fix: string,
): Tip[] =>
  tipFor(
    "tool",
    parts.filter(({ group, name }) => group === "tools" && !called.has(name)),
    within,
    fix,
  );

/** The skills and tools that some sessions were offered and never used. */
export function unusedTips(parts: readonly RequestPart[], logs: readonly (readonly Entry[])[]): Tip[] {
  // Only Proem's own loop stores its calls.
  const entries = logs.filter((log) => log.some(({ request }) => request && request.model.api !== "harness")).flat();
  const turns = entries.filter(({ turn }) => turn).length;
  const messages = entries
    .flatMap(({ items = [], reply = [] }) => [...items, ...reply])
    .flatMap((item) => (item.kind === "message" ? item.message : []));
  const calls = messages.flatMap((one) =>
    one.role === "assistant" ? one.content.filter((part) => part.type === "tool-call") : [],
  );
  const asked = messages.flatMap((one) => (one.role === "user" ? (/^Use the skill \S+/.exec(textOf(one)) ?? []) : []));
  const named = [
    ...calls.map(({ input }) => (typeof input === "string" ? input : JSON.stringify(input))),
    ...asked,
  ].join("\n");
  const words = new Set(named.split(/[\s"'\\/]+|\.$/m));
  const called = new Set(calls.map(({ toolName }) => toolName));

  const skills = parts.filter(
    ({ id, name, source = "" }) => id.startsWith("skill:") && !words.has(name) && !words.has(basename(dirname(source))),
  );
  const within = plural(turns, "stored turn");
  if (!turns) return [];
  return [
    ...tipFor("skill", skills, within, "List the ones that you need in agents.defaults.skills."),
    ...unusedToolTips(parts, called, within, "Add the ones that you do not need to tools.deny."),
  ];
}
