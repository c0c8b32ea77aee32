import { splitThinking } from "../text/thinking.js";
import { defineTool, isSet, param, withAliases } from "./tool.js";

export const message = defineTool({
  name: "message",
  description: "Send a message. Without channel and target it goes to the current chat. media is a path or https URL.",
  parameters: param.object(
    {
      action: param.oneOf("send"),
      message: param.string(),
      channel: param.string(),
      target: param.string(),
      media: param.string(),
      replyTo: param.string(),
      asVoice: param.boolean(),
    },
    "action",
  ),
  offered: ({ canDeliver }) => canDeliver,
  adapt(input) {
    // To ignore these would send what was not meant to go, or drop what was.
    const unknown = ["dryRun", "targets", "attachments", "threadId", "accountId"].find((name) => isSet(input[name]));
    if (unknown) throw new Error(`${unknown} is not available here. Send one message to one target.`);
    const aliases = { message: ["text", "caption"], target: ["to"], media: ["mediaUrl", "path", "filePath"] };
    return { action: "send", ...withAliases(input, aliases) };
  },
  async run({ message = "", channel, target, media, replyTo, asVoice }, context) {
    const { deliver, reader, session, setup } = context;
    const here = session.facts.channel;
    if (!deliver) throw new Error("This host has no way to deliver a message.");
    if (!message && !media) throw new Error("Give message or media.");
    if (reader !== "owner" && (target || (channel && channel !== here))) {
      throw new Error("From this chat you can send only to this chat. Leave out channel and target.");
    }
    const { permittedMedia } = await import("./files/access.js");
    const attached = media && permittedMedia(media, context);
    await deliver({
      agentId: setup.agentId,
      session: session.key,
      message: splitThinking(message).text,
      channel: channel ?? here,
      target,
      media: attached,
      replyTo,
      asVoice,
    });
    return "Sent.";
  },
});
