import { dirname } from "node:path";
import type { Assembly } from "../assemble/assemble.js";
import { peekText } from "../disk/read.js";
import { chosenModel } from "../models/connection.js";
import { localDate } from "../session/calendar.js";
import { CHOICES, lastingFacts } from "../session/facts.js";
import type { SessionPatch } from "../session/format.js";
import { bindTo } from "../session/speaker.js";
import { skillRows } from "../skills/catalogue.js";
import { paragraphs } from "../text/join.js";
import { ProemError } from "../text/notice.js";
import { word } from "../text/quote.js";
import type { Usage } from "../wire/wire.js";
import { audienceRow, readerOf } from "../workspace/audiences.js";
import { recentNotes } from "../workspace/notes.js";
import { driverName } from "./resolve.js";
import { statusCard } from "./status-card.js";
import type { Driver, Turn } from "./turn.js";

/** A command either answers by itself, or gives the words for a turn. */
export type CommandResult = { answer: string; usage?: Usage } | { message: string };

export interface SessionCommand {
  usage: string;
  help: string;
  run(turn: Turn, argument: string): Promise<CommandResult>;
}

export const GREETING = "A new session has begun. Greet me in one or two sentences.";

const driverOf = ({ runtime, facts, sources }: Turn): Promise<Driver> =>
  runtime.driver(driverName(facts, sources.setup));

/** The prompt and model of a turn, as the session's driver has them. */
const assembled = async (turn: Turn): Promise<Assembly> => (await (await driverOf(turn)).preview(turn)).assembly;

const restart = (name: "new" | "reset"): SessionCommand => ({
  usage: "[text]",
  help: name === "new" ? "Start afresh. Without text, recent daily notes come first." : "The same as /new.",
  async run({ session, sources, facts, notice }, text) {
    const { settings, workspace } = sources.setup;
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
    const set: SessionPatch = {
      kind: { type: "chat" },
      party: bindTo(session.state, facts),
      thread: null,
      inbox: { opening: notes?.text || null },
      latest: { date: null, folders: null },
    };
    await session.commit({ clear: true, quotes: notes?.quotes, due: "reset", set });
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
  const { facts: last = lastingFacts(given) } = session.state;
  const facts = { ...last, [key]: given[key] ?? last[key] };
  return session.commit({ set: { party: bindTo(session.state, given), facts, choices: { [key]: value } } });
}

export const SESSION_COMMANDS: Record<string, SessionCommand> = {
  new: restart("new"),
  reset: restart("reset"),
  refresh: {
    usage: "",
    help: "Fold all updates into a fresh prompt. The next turn is not cached.",
    async run({ session }) {
      await session.commit({ due: session.state.due ?? "refresh" });
      return { answer: "The next turn starts from a fresh prompt." };
    },
  },
  compact: {
    usage: "[focus]",
    help: "Replace the history with a summary.",
    async run(turn, focus) {
      const { compact } = await turn.runtime.driver(turn.session.state.thread?.name ?? "embedded");
      if (!compact) throw new ProemError("bad-command", "This session's harness compacts its own history.");
      const usage = await compact(turn, focus);
      return { answer: "The history is now a summary.", usage };
    },
  },
  status: {
    usage: "",
    help: "Show the time, model, window use and cache use.",
    run: async (turn) => ({ answer: statusCard(turn.session, await assembled(turn)) }),
  },
  model: {
    usage: "[provider/id|default]",
    help: "Show or set this session's model.",
    async run(turn, name) {
      if (/^(status|list)?$/i.test(name))
        return { answer: `The model is ${(await assembled(turn)).model?.ref ?? "not set"}.` };
      const model = chosenModel(turn.sources.setup, name, turn.facts.harness);
      if (model) (await driverOf(turn)).check?.(turn.sources.setup, model);
      await choose(turn, "model", model);
      return { answer: `The model is now ${model ?? "the default"}.` };
    },
  },
  think: level("thinking", "Show or set how hard the model thinks."),
  thinking: level("thinking", "The same as /think."),
  reasoning: level("reasoning", "Show or hide the model's reasoning."),
};

/** Sends a skill's text with the message. So it also reaches a skill that the model may not pick by itself. */
async function useSkill(turn: Turn, name: string, task: string): Promise<CommandResult> {
  const rows = skillRows((await assembled(turn)).access.skills).filter(
    (row) => row.name.toLowerCase() === name.toLowerCase(),
  );
  const skill = rows.find(({ status }) => ["listed", "searchable", "hidden"].includes(status));
  if (!skill) {
    const cause = rows[0] ? `cannot be used: ${rows[0].reason}` : "does not exist";
    throw new ProemError("bad-command", `The skill ${word(name)} ${cause}. See "proem skills".`);
  }
  const text = peekText(skill.path)
    .replace(/^\s*---\n[\s\S]*?\n---\n/, "")
    .trim();
  return {
    message: paragraphs(
      `Use the skill ${word(skill.name)}.\nIts folder is ${word(dirname(skill.path))}, and it says:`,
      text,
      task && `The task: ${task}`,
    ),
  };
}

/** Runs a message that is a command. Anyone but the owner may only restart a chat of their own. */
export function runCommand(turn: Turn): Promise<CommandResult> | undefined {
  const [, skill, task = ""] = /^\/skill:(\S+)\s*([\s\S]*)$/i.exec(turn.message.trim()) ?? [];
  if (skill && readerOf(turn.facts) === "owner") return useSkill(turn, skill, task);
  const [, name = "", argument = ""] = /^\/(\w+):?(?:\s+([\s\S]*))?$/.exec(turn.message.trim()) ?? [];
  const key = name.toLowerCase();
  if (!Object.hasOwn(SESSION_COMMANDS, key)) return undefined;
  const { sender, chat } = turn.facts;
  const permitted = sender === "owner" || (chat !== "group" && (key === "new" || key === "reset"));
  return permitted
    ? SESSION_COMMANDS[key]?.run(turn, argument.trim())
    : Promise.resolve({ answer: `Only the owner can use /${key}.` });
}
