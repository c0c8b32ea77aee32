import { ProemError } from "../text/notice.js";

/** OpenClaw's and other likely names for inputs, and Proem's. */
const OWN_NAMES: Record<string, string> = {
  workspaceDir: "workspace",
  promptMode: "mode",
  sessionKey: "session",
  chatType: "chat",
  isGroup: 'chat: "group"',
  senderIsOwner: 'sender: "owner" or "guest"',
  isOwner: 'sender: "owner" or "guest"',
  audience: "sender and chat",
  groupId: 'chat: "group" and group: { id }',
  userId: "user: { id }",
  toolNames: "tools",
  contextFiles: "files",
  extraSystemPrompt: "extraContext",
  filePath: "location",
};

/** Ported code keeps OpenClaw's names. Ignoring one such as `chatType` would send the owner's files to a group. */
export function assertOwnNames(inputs: object): void {
  if (typeof inputs !== "object" || !inputs)
    throw new ProemError("bad-facts", `${JSON.stringify(inputs)} is not an object of options. Give each by its name.`);
  const foreign = Object.keys(inputs).find((name) => Object.hasOwn(OWN_NAMES, name));
  if (foreign) throw new ProemError("bad-facts", `${foreign} is not one of Proem's inputs. Use ${OWN_NAMES[foreign]}.`);
}
