import { merge, valueAt } from "../text/values.js";
import { BREAKPOINT, cacheFields, withEnding } from "../wire/cache.js";
import { MARK_LOOKBACK, MAX_MARKS, marksIn, unmarked, withLongMarks } from "../wire/marks.js";
import type { ModelSettings } from "../wire/model.js";
import { cacheStyle, isLong } from "../wire/model.js";
import type { Json, WireMessage, WireRequest } from "../wire/wire.js";
import { listOf } from "../wire/wire.js";
import { marksOf } from "./fingerprint.js";

/** A request on its way out, with the fields of its body that steer the cache. */
export interface RequestDraft extends WireRequest {
  fields: Json;
}

/** Where marks may be added. */
export type Marking = "all" | "system" | "none";

interface Choices {
  key: string;
  marks: Marking;
  choosesLife: boolean;
}

/** Places among a draft's messages. */
export interface Ends {
  /** What follows this may be gone from the next request. */
  anchor: number;
  /** Where its head's last request ended. */
  resume?: number;
  /** Where it leaves the history that other requests go on with, as a heartbeat does. */
  branch?: number;
}

function takesMark({ content }: WireMessage): boolean {
  const last = listOf(content).at(-1);
  return Boolean(last) && last?.text !== "" && !String(last?.type).endsWith("thinking");
}

/** Claude's: the client's own marks stay, and those that it lacks fill the free slots. */
function withMarks(
  model: ModelSettings,
  draft: RequestDraft,
  ends: Ends,
  { marks: marking, choosesLife }: Choices,
): RequestDraft {
  const start = draft.system.length;
  const all = [...draft.system, ...draft.messages];
  const own = [...draft.system.map(marksIn), ...draft.messages.map(marksOf)];
  const automatic = marksIn(draft.fields);
  const upTo = (index = -all.length): number => all.findLastIndex((one, at) => at <= start + index && takesMark(one));
  const [anchor, end, resume, branch] = [ends.anchor, all.length, ends.resume, ends.branch].map(upTo) as [
    number,
    number,
    number,
    number,
  ];
  own[end]?.push(...automatic);
  const hasMark = (from: number, to?: number): boolean => own.slice(from, to).some((marks) => marks.length);
  const blocksSince = all.slice(resume + 1, anchor + 1).reduce((sum, { content }) => sum + listOf(content).length, 0);
  const needed = [
    ...(hasMark(anchor) ? [] : [anchor]),
    branch,
    ...(blocksSince >= MARK_LOOKBACK && !hasMark(resume, resume + 2) ? [resume] : []),
    ...(hasMark(0, start) ? [] : [upTo(-1)]),
  ];
  const spare = [
    anchor,
    upTo(-1),
    ...(start ? [upTo(-start)] : []),
    ...(hasMark(start) || all[end]?.role === "assistant" ? [] : [end]),
  ];
  const limit = { all: all.length, system: start, none: 0 }[marking];
  const unset = (places: number[]): number[] =>
    [...new Set(places)].filter((at) => at >= 0 && at < limit && !own[at]?.length);

  const room = MAX_MARKS - own.flat().length;
  const onTools = draft.tools.flatMap(marksOf).length;
  // A mark on the system text covers the tools too, so theirs is the one to give way.
  const keepsTools = !onTools || unset(needed).length + onTools <= room;
  const added = unset([...needed, ...spare]).slice(0, Math.max(0, room - (keepsTools ? onTools : 0)));
  const lengthens = choosesLife && isLong(model);
  const life = <T>(value: T, marked: unknown): T => (lengthens && marked ? withLongMarks(value) : value);
  const marked = all.map((message, at) => {
    if (!added.includes(at)) return life(message, own[at]?.length);
    // Longer lives must come first, so a new mark is like the one after it.
    const { ttl } = own.slice(at).flat()[0] ?? own.flat().at(-1) ?? draft.tools.flatMap(marksOf).at(-1) ?? {};
    return life(withEnding(model, message, { cache_control: { type: "ephemeral", ...(ttl ? { ttl } : {}) } }), true);
  });
  const tools = keepsTools ? draft.tools.map((tool) => life(tool, tool.cache_control)) : unmarked(draft.tools);
  return {
    tools,
    system: marked.slice(0, start),
    messages: marked.slice(start),
    fields: life(draft.fields, automatic.length),
  };
}

/** OpenAI writes its cache at the end of a request, which is of no use where the last message then moves. */
function withBreakpoint(model: ModelSettings, draft: RequestDraft, { anchor }: Ends): RequestDraft {
  const { system, messages, fields } = draft;
  const message = messages[anchor];
  const steers =
    valueAt(fields, ["prompt_cache_options", "mode"]) ||
    [...system, ...messages].some(({ content }) => listOf(content).some((part) => part.prompt_cache_breakpoint));
  if (steers || anchor === messages.length - 1 || !message || !takesMark(message)) return draft;
  return {
    ...draft,
    messages: messages.with(anchor, withEnding(model, message, { prompt_cache_breakpoint: BREAKPOINT })),
  };
}

/** A draft with what its model needs in order to cache. Whatever the client has set itself stands. */
export function withCacheSettings(
  model: ModelSettings,
  draft: RequestDraft,
  ends: Ends,
  choices: Choices,
): RequestDraft {
  const { key, marks, choosesLife } = choices;
  const missing = cacheFields(choosesLife ? model : { ...model, cacheRetention: "short" }, key);
  const keyed = { ...draft, fields: merge<Json>(missing, draft.fields) };
  const style = cacheStyle(model);
  if (style === "marks") return withMarks(model, keyed, ends, choices);
  return style === "breakpoints" && marks === "all" ? withBreakpoint(model, keyed, ends) : keyed;
}
