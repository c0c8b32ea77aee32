import { HARNESS_NAMES } from "../config/harness-names.js";
import type { ChannelCapabilities, PromptMode, ThinkingLevel } from "../prompt/facts.js";
import { MODES, THINKING_LEVELS } from "../prompt/facts.js";
import { HOSTS } from "../prompt/host.js";
import { assertOwnNames } from "../prompt/names.js";
import { isRecord, stated } from "../text/values.js";
import { badFacts, type Check, checkEach, must, oneOf, record, type Texts, texts } from "./checks.js";
import type { User } from "./user.js";
import { checkUser } from "./user.js";

/** What is true of one turn. Every field is optional. */
export interface TurnFacts {
  /** Default: `main` for the owner, and a key of its own for each other audience. In `prepare`, one for each conversation. */
  session?: string;
  /** `provider/id` or an alias. */
  model?: string;
  harness?: string;
  mode?: PromptMode;
  channel?: string;
  /** What your program can do on the channel. Default: nothing, or what is usual there where the host is OpenClaw. */
  capabilities?: ChannelCapabilities;
  chat?: "direct" | "group";
  /** Default: what `commands.ownerAllowFrom` says of `senderId`, else the session's own audience, else the owner. */
  sender?: "owner" | "guest" | "user";
  /** Makes the turn this user's. With `sender: "user"` alone, the id is `account` or `senderId`. */
  user?: User;
  senderName?: string;
  senderId?: string;
  /** Your program's own id for the sender. It stands in for `senderId` in sessions, and the model is not told it. */
  account?: string;
  messageId?: string;
  group?: { id?: string; name?: string; description?: string };
  delivery?: "automatic" | "message-tool";
  /** `wake` is a turn that only delivers the session's waiting events. */
  trigger?: "user" | "heartbeat" | "cron" | "wake";
  extraContext?: string;
  /** Named texts that are true for this turn, such as a cart. One that has not changed is not sent again. */
  context?: Texts;
  /** The calling program's own system text. */
  instructions?: string;
  /** Exactly these tools, as far as policy allows. Default: the built-in ones and the host's. */
  tools?: string[];
  /** No tool beyond these. Sub-agents and jobs get their maker's tools here. */
  toolsWithin?: string[];
  /** The context window in tokens. Default: the config's, else the model's. */
  window?: number;
  /** `none` gives a prompt that is only the workspace's. It is the default for a user. */
  host?: keyof typeof HOSTS;
  thinking?: ThinkingLevel;
  reasoning?: "off" | "on" | "stream";
  /** No skills, and no workspace files but HEARTBEAT.md on a heartbeat. */
  light?: boolean;
}

export const CHOICES = {
  mode: MODES,
  chat: ["direct", "group"],
  sender: ["owner", "guest", "user"],
  delivery: ["automatic", "message-tool"],
  harness: ["embedded", ...HARNESS_NAMES],
  trigger: ["user", "heartbeat", "cron", "wake"],
  host: Object.keys(HOSTS),
  thinking: THINKING_LEVELS,
  reasoning: ["off", "on", "stream"],
} as const satisfies Partial<Record<keyof TurnFacts, readonly string[]>>;

/** Null is taken for nothing, except where a missing value could pass for the owner. */
const text = must((value) => value === null || typeof value === "string", "text");
const flag = must((value) => typeof value === "boolean", "true or false");
const names = must((value) => Array.isArray(value), "a list of names");
const filled = (value: unknown): unknown => typeof value === "string" && value.trim();
/** Chat services number their users, groups and messages. */
const id = must((value) => filled(value) || Number.isSafeInteger(value), "text that is not empty, or a whole number");

/**
 * Every fact of a turn. A `lasting` one describes where the session lives, so heartbeats, jobs and reports take it over
 * from the last turn. One that says `who` is speaking is never taken over, except through the session's own audience.
 */
const FACTS: Record<keyof TurnFacts, { check: Check; lasting?: true; who?: true }> = {
  session: { check: text },
  model: { check: text, lasting: true },
  harness: { check: text, lasting: true },
  mode: { check: oneOf(CHOICES.mode), lasting: true },
  channel: { check: text, lasting: true },
  capabilities: {
    check: record({ approvals: flag, embeds: flag, reactions: oneOf(["minimal", "extensive"]) }),
    lasting: true,
  },
  chat: { check: oneOf(CHOICES.chat), lasting: true, who: true },
  sender: { check: oneOf(CHOICES.sender), lasting: true, who: true },
  user: { check: checkUser, lasting: true, who: true },
  senderId: { check: id, who: true },
  senderName: { check: must((value) => typeof value === "string", "text"), who: true },
  account: { check: id, lasting: true, who: true },
  group: { check: record({ id, name: text, description: text }), lasting: true, who: true },
  messageId: { check: must((value) => !isRecord(value), "text or a number") },
  delivery: { check: oneOf(CHOICES.delivery), lasting: true },
  trigger: { check: oneOf(CHOICES.trigger) },
  extraContext: { check: text, lasting: true },
  context: { check: texts(/^[^\p{Cc}]{1,100}$/u, "1 to 100 characters on one line") },
  instructions: { check: text, lasting: true },
  tools: { check: names, lasting: true },
  toolsWithin: { check: names, lasting: true },
  window: { check: must((value) => Number(value) >= 1, "a number of tokens, above 0"), lasting: true },
  host: { check: oneOf(CHOICES.host), lasting: true },
  thinking: { check: oneOf(CHOICES.thinking), lasting: true },
  reasoning: { check: oneOf(CHOICES.reasoning), lasting: true },
  light: { check: flag, lasting: true },
};

/** What calls take beside the facts. */
const OPTIONS = [
  "message",
  "onEvent",
  "signal",
  "approve",
  "api",
  "turn",
  "request",
  "messages",
  "onText",
  "onSession",
];

const CHECKS: Record<string, Check> = Object.fromEntries([
  ...Object.entries(FACTS).map(([name, { check }]) => [name, check]),
  ...OPTIONS.map((name) => [name, () => undefined]),
]);

/** Refuses an unknown name or a bad value, since a slip in either could make a stranger the owner. */
export function checkFacts(facts: TurnFacts): void {
  assertOwnNames(facts);
  checkEach(facts, CHECKS);
  // A user whom a program failed to find must not pass for the owner.
  if ("user" in facts && (facts.user ?? facts.sender ?? facts.senderId) === undefined)
    throw badFacts(
      'user is empty. Give the user\'s id, or else say who speaks with sender: "guest" or "owner".',
      "user",
    );
}

const pick = (facts: object, test: (fact: (typeof FACTS)["chat"]) => unknown): TurnFacts => {
  const chosen = Object.entries(FACTS).filter(([, fact]) => test(fact));
  return stated(Object.fromEntries(chosen.map(([name]) => [name, Reflect.get(facts, name)])));
};

/** Checked facts, without those that are null or undefined. */
export const presentFacts = (facts: TurnFacts): TurnFacts =>
  Object.fromEntries(Object.entries(facts).filter(([, value]) => value != null));

/** The facts among a call's options. */
export const factsIn = (request: object): TurnFacts => pick(request, () => true);

export const lastingFacts = (facts: TurnFacts): TurnFacts => pick(facts, ({ lasting }) => lasting);

/** The time zone that a turn's date is told in. */
export const zoneOf = ({ user }: TurnFacts, { userTimezone }: { userTimezone?: string }): string | undefined =>
  user?.timezone || userTimezone;

/** The stored facts of a session's last turn, without those that say who spoke. */
export const surroundingsOf = (stored: object = {}): TurnFacts => pick(stored, ({ who }) => !who);

/** One agent serves many people, so who speaks cannot be among its options. */
export function assertNoSpeaker(options: object): void {
  const [name] = Object.keys(pick(options, ({ who }) => who));
  if (name) throw badFacts(`${name} is a fact of a turn, not an option of the agent. Pass it with each call.`);
}
