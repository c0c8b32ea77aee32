import { lines, sentences } from "../../text/join.js";
import { escapeProse, literal, word } from "../../text/quote.js";
import { anyOf, dynamicSection, stableSection } from "../section.js";

export const outputDirectives = stableSection({
  id: "output_directives",
  title: "Assistant Output Directives",
  render: () =>
    lines(
      "To attach a file, put MEDIA:<path or https URL> on a line of its own.",
      "Add [[audio_as_voice]] to send attached audio as a voice note.",
      "Start with [[reply_to_current]] or [[reply_to:<id>]] to quote what you are answering.",
    ),
});

export const embed = dynamicSection({
  id: "embed",
  title: "Control UI Embed",
  render: ({ capabilities }) =>
    capabilities.embeds &&
    'To show a hosted page inside your reply, add [embed url="<address>" title="<title>" /]. Never embed a local path.',
});

export const messaging = dynamicSection({
  id: "messaging",
  title: "Messaging",
  render(facts) {
    const tool = anyOf(facts, "message");
    const toolOnly = facts.delivery === "message-tool";
    return (
      (facts.channel || toolOnly) &&
      sentences(
        facts.channel && `This chat is on ${word(facts.channel)}.`,
        toolOnly ? "Your final text is not delivered." : "Your reply is delivered automatically.",
        tool && (toolOnly ? `Send what people should see with ${tool}.` : `Use ${tool} only to reach another chat.`),
      )
    );
  },
});

export const silentReplies = dynamicSection({
  id: "silent_replies",
  title: "Silent Replies",
  render: ({ channel, chat, delivery, silentWithoutChannel }) =>
    !channel &&
    chat === "direct" &&
    delivery === "automatic" &&
    silentWithoutChannel &&
    "When you have nothing to say, answer exactly NO_REPLY and nothing else.",
});

export const voice = dynamicSection({
  id: "voice",
  title: "Voice",
  render: ({ speechHints }) => speechHints,
});

export const groupContext = dynamicSection({
  id: "group_context",
  personal: true,
  title: ({ mode }) => (mode === "minimal" ? "Subagent Context" : "Group Chat Context"),
  render: ({ chat, group, mode, delivery, silentInGroups, directives, extraContext }) =>
    lines(
      chat === "group" &&
        sentences(
          "This is a group chat, and everyone in it sees what you send. Keep the owner's private matters out of it.",
          group?.name && `Its name is ${literal(group.name)}.`,
          group?.description && `Its members describe it as ${literal(group.description)}.`,
          mode === "full" && "Speak when you are addressed or can help.",
          mode === "full" &&
            delivery === "automatic" &&
            silentInGroups &&
            directives &&
            "Otherwise answer exactly NO_REPLY.",
        ),
      extraContext && escapeProse(extraContext.trim()),
    ),
  // The extra context is the caller's, and holds a sub-agent's briefing.
  reword: (text, { chat, extraContext }) =>
    lines(chat === "group" && text, extraContext && escapeProse(extraContext.trim())),
});

export const guest = dynamicSection({
  id: "guest",
  render: ({ chat, sender }) =>
    chat === "direct" &&
    sender === "guest" &&
    "You are talking with a guest. Keep the owner's private matters to yourself.",
});

const REACTING = {
  minimal: "React with an emoji rarely, and only when it adds something.",
  extensive: "React with an emoji freely, whenever it feels natural.",
};

export const reactions = dynamicSection({
  id: "reactions",
  title: "Reactions",
  render: ({ capabilities }) => capabilities.reactions && REACTING[capabilities.reactions],
});

export const heartbeats = dynamicSection({
  id: "heartbeats",
  title: "Heartbeats",
  render: ({ heartbeatPrompt }) =>
    heartbeatPrompt &&
    `A heartbeat is a scheduled turn that says ${literal(heartbeatPrompt)} When nothing needs attention, answer exactly HEARTBEAT_OK. Otherwise say what does, without that word.`,
});
