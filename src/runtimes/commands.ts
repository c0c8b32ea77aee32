import { chosenModel } from "../models/resolve.js";
import { localDate } from "../session/calendar.js";
import type { Usage } from "../session/record.js";
import { ProemError } from "../text/notice.js";
import { audienceRow, readerOf } from "../workspace/audiences.js";
import { recentNotes } from "../workspace/notes.js";
import type { Assembly } from "./facade.js";
import { CHOICES, lastingFacts, surroundingsOf } from "./fact-table.js";
import { assembleInSession, audienceValues } from "./plan.js";
import { harnessOf } from "./run.js";
import { statusCard } from "./status-card.js";
import type { Turn } from "./turn.js";

/** A command either answers by itself, or gives the words for a turn. */
export type CommandResult = { answer: string; usage?: Usage } | { message: string };

interface SessionCommand {
  usage: string;
  help: string;
  run(turn: Turn, argument: string): Promise<CommandResult>;
}

const GREETING = "A new session has begun. Greet me in one or two sentences.";

/** The prompt and model of a turn on the session's harness. */
async function assembled(turn: Turn, facts = turn.facts): Promise<Assembly> {
  const { state } = turn.session;
  const harness = harnessOf(facts, turn.setup);
  if (harness === "embedded") return assembleInSession(turn.core, state, facts);
  const { previewScene } = await import("./harness/preview.js");
  return (await previewScene({ ...turn, facts, state }, harness)).assembly;
}

const restart = (name: "new" | "reset"): SessionCommand => ({
  usage: "[text]",
  help: name === "new" ? "Start afresh. Without text, recent daily notes come first." : "The same as /new.",
  async run({ session, setup, facts, notice }, text) {
    const { settings, workspace } = setup;
    const { enabled = true, applyOn = [name] } = settings.startupContext ?? {};
    const allowed =
      (facts.mode ?? "full") === "full" &&
      !facts.light &&
      audienceRow(settings, readerOf(facts)).files.includes("memory");
    const notes =
      !text && enabled && allowed && applyOn.includes(name)
        ? recentNotes(workspace, settings, localDate(Date.now(), settings.userTimezone))
        : undefined;
    notes?.notices.forEach(notice);
    const values = {
      rebase: "reset",
      opening: notes?.text || null,
      ...audienceValues(session.state, facts),
      date: null,
      harness: null,
      boundBefore: null,
    } as const;
    await session.commit({ clear: true, quotes: notes?.quotes, values });
    return { message: text || GREETING };
  },
});

const level = (key: "thinking" | "reasoning", help: string): SessionCommand => ({
  usage: "[level]",
  help,
  async run(turn, given) {
    const choices: readonly string[] = CHOICES[key];
    const list = `Choose from: ${choices.join(", ")}.`;
    const now = (await assembled(turn)).inputs[key] ?? "off";
    const value = given.toLowerCase() || (key === "reasoning" ? (now === "off" ? "on" : "off") : "");
    if (!value) return { answer: `The ${key} level is ${now}. ${list}` };
    if (!choices.includes(value)) throw new ProemError("bad-command", `"${given}" is no ${key} level. ${list}`);
    await choose(turn, key, value);
    return { answer: `The ${key} level is now ${value}.` };
  },
});

/** The caller's own option is noted, so that the next turn does not take it for a new request. The other facts stay. */
function choose(
  { session, given }: Turn,
  key: "model" | "thinking" | "reasoning",
  value: string | null,
): Promise<void> {
  const { facts = lastingFacts(given) } = session.state.values;
  const audience = audienceValues(session.state, given);
  return session.commit({
    values: { ...audience, facts: { ...facts, [key]: given[key] ?? facts[key] }, [key]: value },
  });
}

export const SESSION_COMMANDS: Record<string, SessionCommand> = {
  new: restart("new"),
  reset: restart("reset"),
  refresh: {
    usage: "",
    help: "Fold all updates into a fresh prompt. The next turn is not cached.",
    async run({ session }) {
      await session.commit({ values: { rebase: session.state.values.rebase ?? "refresh" } });
      return { answer: "The next turn starts from a fresh prompt." };
    },
  },
  compact: {
    usage: "[focus]",
    help: "Replace the history with a summary.",
    async run(turn, focus) {
      if (turn.session.state.values.harness)
        throw new ProemError("bad-command", "This session's harness compacts its own history.");
      const [{ compact }, { requireModel }] = await Promise.all([import("./compaction.js"), import("./exchange.js")]);
      // The summary is asked of the model, and under the prompt, that the last turn had.
      const { core, session, facts } = turn;
      const assembly = await assembleInSession(core, session.state, {
        ...surroundingsOf(session.state.values.facts),
        ...facts,
      });
      const usage = await compact(turn, assembly, requireModel(assembly), focus);
      return { answer: "The history is now a summary.", usage };
    },
  },
  status: {
    usage: "",
    help: "Show the time, model, window use and cache use.",
    run: async (turn) => ({ answer: statusCard(turn.session.key, turn.session.state, await assembled(turn)) }),
  },
  model: {
    usage: "[provider/id|default]",
    help: "Show or set this session's model.",
    async run(turn, name) {
      if (/^(status|list)?$/i.test(name))
        return { answer: `The model is ${(await assembled(turn)).model?.ref ?? "not set"}.` };
      const model = chosenModel(turn.setup, name, turn.facts.harness);
      const { notices } = await assembled(turn, { ...turn.facts, model: model ?? undefined });
      const ignored = notices.find(({ code }) => code === "model-ignored");
      if (ignored) throw new ProemError("bad-command", `${ignored.message} ${ignored.fix}`);
      await choose(turn, "model", model);
      return { answer: `The model is now ${model ?? "the default"}.` };
    },
  },
  think: level("thinking", "Show or set how hard the model thinks."),
  thinking: level("thinking", "The same as /think."),
  reasoning: level("reasoning", "Show or hide the model's reasoning."),
};

/** Runs a message that is a command. Anyone but the owner may only restart a chat of their own. */
export function runCommand(turn: Turn): Promise<CommandResult> | undefined {
  const [, name = "", argument = ""] = /^\/(\w+):?(?:\s+([\s\S]*))?$/.exec(turn.message.trim()) ?? [];
  const key = name.toLowerCase();
  if (!Object.hasOwn(SESSION_COMMANDS, key)) return undefined;
  const { sender, chat } = turn.facts;
  const permitted = sender !== "guest" || (chat !== "group" && (key === "new" || key === "reset"));
  return permitted
    ? SESSION_COMMANDS[key]?.run(turn, argument.trim())
    : Promise.resolve({ answer: `Only the owner can use /${key}.` });
}
