import { advance } from "../ledger/advance.js";
import type { Block } from "../ledger/blocks.js";
import { applyEntry, EMPTY_LEDGER } from "../ledger/state.js";
import type { Ledger } from "../ledger/types.js";
import { send } from "../models/send.js";
import type { TurnFacts } from "../session/facts.js";
import { assistantItem, userItem } from "../session/transcript.js";
import { lines } from "../text/join.js";
import type { Notice } from "../text/notice.js";
import { codeOf, ProemError } from "../text/notice.js";
import { splitThinking } from "../text/thinking.js";
import { modelRequest, requireModel, routeOf } from "../turn/model-request.js";
import { previewTurn } from "../turn/preview.js";
import { driverName } from "../turn/resolve.js";
import type { Runtime } from "../turn/turn.js";
import type { ModelMessage } from "../wire/ai-sdk.js";
import { textOf } from "../wire/messages.js";
import { costOf, factsOf } from "../wire/model.js";
import type { Usage } from "../wire/wire.js";

/** What a few real requests showed of a route. */
export interface LiveCheck {
  model: string;
  /** The counts are the provider's. */
  requests: { step: string; usage: Usage }[];
  /** Where the note about the edit went, and whether the model's answer followed it. */
  note?: { role: "system" | "user"; followed: boolean };
  /** In dollars. It is absent where the price is unknown. */
  cost?: number;
}

const QUESTION = "What is the code word now? Answer with that one word.";
/** Each request's name, and the code word that its prompt holds. */
const STEPS = [
  ["First request", "heron"],
  ["Next turn", "heron"],
  ["After an edit", "walnut"],
] as const;
/** A line of the filler has at least this many tokens. */
const LINE_TOKENS = 10;

/** A made-up prompt, so that no file of the user's is sent. It is long enough to be cached, and never was before. */
function promptOf(check: string, minTokens: number, codeWord: string): Block[] {
  const filler = Array.from(
    { length: Math.ceil((1.2 * minTokens) / LINE_TOKENS) },
    (_, shelf) => `Shelf ${shelf} holds one jar of dried beans.`,
  );
  const texts = {
    stock: lines(`This is check ${check}. A context_update from the system overrides this text.`, ...filler),
    code: `## Code word\nThe code word is ${codeWord}.`,
  };
  return Object.entries(texts).map(([id, text]) => ({ id, kind: "section", section: id, placement: "stable", text }));
}

function findingsOf({ model, requests, note }: LiveCheck, expected: "system" | "user"): Notice[] {
  const found: Notice[] = [];
  const warn = (code: string, message: string, fix: string): unknown =>
    found.push({ level: "warning", code, message, fix });
  const [, next = 0, edited = 0] = requests.map(({ usage }) => usage.cacheRead);
  if (!next && !edited)
    warn(
      "live-no-cache",
      `${model} reported no cached tokens.`,
      "Its route may not cache, or may not report it. Check your provider's settings.",
    );
  else if (edited < next / 2)
    warn(
      "live-note-missed",
      `After a note, ${model} read ${edited} tokens from its cache, against ${next} before.`,
      "Run the check again. If it repeats, set compat.supportsMidConvoSystemMessages to false.",
    );
  if (note && note.role !== expected)
    warn(
      "live-system-role",
      `${model} refused a system message in mid-conversation.`,
      "Set compat.supportsMidConvoSystemMessages to false, to save each session one refused request.",
    );
  if (note && !note.followed)
    warn(
      "live-note-ignored",
      `${model} did not answer as the note said.`,
      "Send /refresh after an edit that matters, or use a stronger model.",
    );
  return found;
}

/** Sends three small requests on the user's own route, with an edit before the last. It stores nothing. */
export async function liveCheck(runtime: Runtime, facts: TurnFacts): Promise<{ check: LiveCheck; findings: Notice[] }> {
  const { assembly, turn } = await previewTurn(runtime, facts, { offline: true });
  if (driverName(turn.facts, turn.sources.setup) !== "embedded")
    throw new ProemError(
      "unsupported",
      "A harness sends its own requests, so --live cannot check it. Add --harness embedded.",
    );
  const route = routeOf({ ...turn, runtime }, assembly);
  const { settings, systemNotes } = requireModel(assembly);
  const check: LiveCheck = { model: `${settings.provider}/${settings.id}`, requests: [] };
  const [id, expected] = [crypto.randomUUID(), systemNotes ? ("system" as const) : ("user" as const)];
  let ledger: Ledger<ModelMessage> = EMPTY_LEDGER;

  async function ask(codeWord: string, noteRole: "system" | "user"): Promise<Usage> {
    const head = { blocks: promptOf(id, factsOf(settings).minCacheTokens ?? 1024, codeWord), tools: [] };
    const { entry, layout, decision } = advance(ledger, { head, now: Date.now(), noteRole, add: [userItem(QUESTION)] });
    const request = modelRequest({ assembly, layout });
    const model = { ...request.model, maxTokens: Math.min(request.model.maxTokens ?? 2048, 2048) };
    const { content, record } = await send({ model, layout, thinking: "off" }, route, () => undefined);
    const answer = splitThinking(textOf({ content })).text;
    if (decision.kind === "append") check.note = { role: noteRole, followed: answer.toLowerCase().includes(codeWord) };
    ledger = applyEntry(ledger, { ...entry, reply: [assistantItem(answer.trim() || "(no reply)")] });
    return record.usage;
  }

  for (const [step, codeWord] of STEPS) {
    const usage = await ask(codeWord, expected).catch((error) => {
      if (codeOf(error) !== "request-refused" || !systemNotes || codeWord === STEPS[0][1]) throw error;
      return ask(codeWord, "user");
    });
    check.requests.push({ step, usage });
    const cost = costOf(settings, usage)?.dollars;
    check.cost = cost === undefined ? undefined : cost + (check.cost ?? 0);
  }
  return { check, findings: findingsOf(check, expected) };
}
