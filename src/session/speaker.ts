import type { Config } from "../config/schema/index.js";
import { ProemError } from "../text/notice.js";
import { stated } from "../text/values.js";
import { type Reader, readerOf } from "../workspace/audiences.js";
import { badFacts } from "./checks.js";
import type { TurnFacts } from "./facts.js";
import { checkFacts, presentFacts } from "./facts.js";
import type { Party } from "./format.js";
import type { SessionState } from "./state.js";
import { checkUserId } from "./user.js";

/** Whether the config's list of owners has a sender, by id or as `channel:id`. It is undefined without a list or an id. */
function isListed({ commands }: Config, { senderId, channel = "" }: TurnFacts): boolean | undefined {
  const owners = (commands?.ownerAllowFrom ?? []).map((id) => String(id).trim()).filter((id) => id && id !== "*");
  if (!owners.length || senderId === undefined) return undefined;
  const prefix = `${channel}:`.toLowerCase();
  const inChannel = (id: string): boolean => Boolean(channel) && id.toLowerCase().startsWith(prefix);
  return owners.some((id) => (inChannel(id) ? id.slice(prefix.length) : id) === String(senderId));
}

/**
 * One call's facts over those that were set for all calls. A default of `owner` does not cover the members of a group,
 * or a sender whom the list of owners can judge.
 */
export function overDefaults(config: Config, defaults: TurnFacts, own: TurnFacts): TurnFacts {
  checkFacts({ ...own, sender: own.sender === undefined ? defaults.sender : own.sender });
  const facts = { ...defaults, ...stated(own) };
  if (own.user) return { ...facts, sender: own.sender };
  const judged = own.chat === "group" || (own.senderId !== undefined && isListed(config, facts) !== undefined);
  return defaults.sender === "owner" && judged ? { ...facts, sender: own.sender } : facts;
}

const namesSomeone = ({ senderId, senderName, account, user }: TurnFacts): boolean =>
  (senderId ?? senderName ?? account ?? user) !== undefined;

/** Whether facts say anything of who is speaking. */
export const saysWho = (facts: TurnFacts): boolean =>
  namesSomeone(facts) || Boolean(facts.sender) || facts.chat === "group";

/** Whose session a turn with these resolved facts belongs in. A name can tell two people apart, but is no id. */
export function partyOf(facts: TurnFacts): Party {
  const reader = readerOf(facts);
  if (reader === "owner") return { reader };
  if (facts.user) return { reader, id: String(facts.user.id) };
  const [id, name] = reader === "group" ? [facts.group?.id, facts.group?.name] : [facts.account, facts.senderName];
  return id === undefined ? { reader, name: name || undefined } : { reader, id };
}

/** What binds a session to a turn's party, or nothing if it is bound already. */
export function bindTo({ party }: SessionState, facts: TurnFacts): Party | undefined {
  const own = partyOf(facts);
  return !party || (party.idUnknown && own.id) ? own : undefined;
}

const NAMES: Record<Reader, string> = { owner: "the owner", guest: "a guest", user: "a user", group: "a group" };

function assertTheirs(facts: TurnFacts, bound?: Party): void {
  const { reader, id, name } = partyOf(facts);
  // The owner's default sessions are theirs even while they are empty.
  const theirs =
    bound?.reader ?? (/^(main|cron|subagent)(@[0-9a-f]{8})?$/.test(facts.session ?? "") ? "owner" : reader);
  if (theirs !== reader) {
    throw new ProemError(
      theirs === "owner" ? "wider-audience" : "other-audience",
      `Session "${facts.session}" belongs to ${NAMES[theirs]}, so ${NAMES[reader]} cannot join it. Give the ${reader} a session of its own.`,
    );
  }
  if (!bound || ((bound.idUnknown || bound.id === id) && (!name || !bound.name || name === bound.name))) return;
  const fix =
    bound.id !== undefined && id === undefined
      ? `Pass their ${reader === "group" ? "group.id" : "senderId"} with every turn.`
      : `Give each ${reader} a session of their own.`;
  throw new ProemError("other-audience", `Session "${facts.session}" belongs to another ${reader}. ${fix}`);
}

function senderOf(config: Config, facts: TurnFacts, party?: Party): "owner" | "guest" {
  const listed = isListed(config, facts);
  if (listed !== undefined) return listed ? "owner" : "guest";
  if (facts.chat === "group" || party?.reader === "guest") return "guest";
  if (!namesSomeone(facts) && (party || !/(^|:)guest:|^mcp:user:/.test(facts.session ?? ""))) return "owner";
  throw badFacts(
    'A person is named, but nothing says whether that is the owner. Add sender: "guest" or "owner" (--sender on the command line), or give senderId and list the owners in commands.ownerAllowFrom.',
    "sender",
  );
}

/** The facts of a user's turn. No list of owners can make a user the owner. */
function asUser({ user, ...facts }: TurnFacts): TurnFacts {
  if (facts.sender === "owner" || facts.chat === "group")
    throw badFacts(
      "A user is not the owner, and a group must not get a user's files. Leave out user, or chat and sender.",
      "user",
    );
  const id = user?.id ?? facts.account ?? facts.senderId;
  checkUserId(id, "The user's id");
  return { ...facts, sender: "user", user: { ...user, id: String(id) } };
}

/**
 * The one place that decides who is speaking. It gives the facts with `chat`, `sender` and the id of a guest or group
 * filled in, and refuses a turn in a session that belongs to someone else.
 */
export function resolveSpeaker(
  config: Config,
  given: TurnFacts,
  { party, facts: last }: Partial<SessionState> = {},
): TurnFacts {
  checkFacts(given);
  let facts = presentFacts(given);
  for (const key of ["senderId", "account"] as const) if (key in facts) facts[key] = String(facts[key]);
  if (facts.group?.id !== undefined) facts.group = { ...facts.group, id: String(facts.group.id) };

  // A turn that is silent about its audience has its session's.
  if (party?.reader === "group" && !facts.chat) {
    facts.chat = "group";
    facts.group ??= { ...last?.group, id: party.id };
  }
  if (party?.reader === "guest" && !saysWho(facts)) facts.account = party.id;
  if (party?.reader === "user" && !saysWho(facts)) facts.user = { ...last?.user, id: party.id ?? "" };
  if (facts.user || facts.sender === "user") facts = asUser(facts);

  if (facts.group && facts.chat !== "group") throw badFacts('group is given, but chat is not "group". Set it.', "chat");
  // In OpenClaw the key alone makes a session a group's, so a host that comes from there may pass nothing else.
  if (!facts.chat && !party && /:(group|channel)(:|$)/i.test(facts.session ?? "")) {
    throw badFacts(
      `Session "${facts.session}" is named like a group's, but chat is not given. Set it to "group", or to "direct".`,
    );
  }
  facts.chat ??= "direct";
  facts.sender ??= senderOf(config, facts, party);
  if (readerOf(facts) === "guest") facts.account = facts.senderId ?? facts.account;
  assertTheirs(facts, party);
  return facts;
}

/** The default session of resolved facts. A guest or a group with no id has none. */
export function defaultSessionKey(facts: TurnFacts): string | undefined {
  const reader = readerOf(facts);
  if (reader === "owner") return facts.trigger === "cron" ? "cron" : facts.mode === "minimal" ? "subagent" : "main";
  const { id } = partyOf(facts);
  // A user is one person on every channel.
  return id && [!facts.user && facts.channel, reader, id].filter(Boolean).join(":");
}
