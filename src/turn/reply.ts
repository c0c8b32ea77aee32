import { outline } from "../text/outline.js";
import { splitThinking } from "../text/thinking.js";

/** A model's reply with its directives taken out. */
export interface Reply {
  text: string;
  /** There is nothing to deliver. */
  silent: boolean;
  /** Local paths and https URLs. */
  media: string[];
  audioAsVoice: boolean;
  /** A message's id, or `current`. */
  replyTo?: string;
  /** What to speak in place of the text, and settings for the voice. */
  speech?: { text?: string; settings: Record<string, string> };
}

interface ReplyOptions {
  /** It answers a heartbeat, so an acknowledgement may carry up to `ackMaxChars` of other text and still be dropped. */
  heartbeat?: boolean;
  ackMaxChars?: number;
}

const MAX_REFERENCE = 4096;
const WRAP = "(?:[*_`~]|</?\\w{1,12}>){0,6}";
const ACK = new RegExp(
  `^${WRAP}HEARTBEAT_OK\\b${WRAP}[.!]?|${WRAP}(?<![A-Za-z0-9])HEARTBEAT_OK[.!]?${WRAP}[.!]?$`,
  "g",
);
/** Outside a heartbeat, the token counts only beside a whole sentence. Within one, it is a word like any other. */
const STRAY_ACK = new RegExp(
  `^${WRAP}HEARTBEAT_OK${WRAP}[.!]?(?=\\s*$|\\s*\\n|\\s+\\p{Lu})|(?<=[.!]\\s{1,8}|\\n)${WRAP}HEARTBEAT_OK[.!]?${WRAP}[.!]?$`,
  "gu",
);
const TRAILING_SILENCE = /(?<=[.!]\s{1,8}|\n)(?<!(?::|\be\.g\.|\bi\.e\.)\s{1,8})[*_]{0,3}NO_REPLY[*_]{0,3}$/;
const DIRECTIVE =
  /`[^`\n]+`|^ {0,3}(MEDIA:.+)\n?|\[\[tts:text\]\]((?:(?!\[\[tts:text)[\s\S])*?)\[\[\/tts:text\]\]|\[\[[ \t]*(reply_to_current|reply_to|audio_as_voice|tts)[ \t]*(?::([^\]\n]{0,300}))?\]\][ \t]?/gim;

/** A line of prose may also begin with "MEDIA:". Words count as a path only with a slash first or an extension last. */
const isReference = (text: string): boolean =>
  text.length <= MAX_REFERENCE &&
  !/^(?!https:)[a-z][a-z0-9+.-]+:/i.test(text) &&
  /^(?:https:\/\/\S|[~.]{0,2}\/)|\.(?!(?:com|org|net|gov|edu|io)$)\d?[a-z][a-z0-9]{0,7}$/i.test(text);

function isSilence(text: string): boolean {
  const words = text.replace(/^\s*\{\s*"action"\s*:/, "");
  return /NO_REPLY/i.test(words) && !/[^\s\p{P}`]/u.test(words.replace(/NO_REPLY/gi, ""));
}

/** Takes the reasoning, attachments, voice notes, reply tags and silence tokens out of a reply. Code is left alone. */
export function parseReply(raw: string, { heartbeat = false, ackMaxChars = 300 }: ReplyOptions = {}): Reply {
  const reply: Reply = { text: "", silent: false, media: [], audioAsVoice: false };
  const source = splitThinking(raw).text.replace(/\r\n/g, "\n");
  const { fences } = outline(source);
  const take = (whole: string, media?: string, spoken?: string, tag?: string, value = "", at = 0): string => {
    if (whole.startsWith("`") || fences.some(({ start, end }) => start <= at && at < end)) return whole;
    const name = tag?.toLowerCase();
    if (media !== undefined) {
      const reference = media
        .slice("MEDIA:".length)
        .trim()
        .replace(/^(["'`])(.*)\1$/, "$2");
      // "Media:" begins lines of ordinary prose.
      if (!/^(MEDIA|media):/.test(media) || !isReference(reference)) return whole;
      reply.media.push(reference);
    } else if (name === "audio_as_voice") reply.audioAsVoice = true;
    else if (name === "reply_to_current") reply.replyTo ??= "current";
    else if (name === "reply_to") reply.replyTo = value.trim().slice(0, 256) || reply.replyTo;
    else {
      reply.speech ??= { settings: {} };
      if (spoken) reply.speech.text = spoken.trim();
      for (const [, key = "", setting = ""] of value.matchAll(/(\w+)=(\S+)/g)) reply.speech.settings[key] = setting;
    }
    return "";
  };
  const text = source.replace(DIRECTIVE, take).trim();
  const rest = text.replace(heartbeat ? ACK : STRAY_ACK, "").trim();
  const acknowledged = rest !== text && rest.length <= (heartbeat ? ackMaxChars : 0);
  reply.text = acknowledged || isSilence(rest) ? "" : rest.replace(TRAILING_SILENCE, "").trim();
  reply.silent = !reply.text && !reply.media.length && !reply.speech?.text;
  return reply;
}

/** Whether a reply has nothing to deliver, and no token that asks for silence either. */
export const saysNothing = (raw: string): boolean => parseReply(raw).silent && !/NO_REPLY|HEARTBEAT_OK/i.test(raw);
