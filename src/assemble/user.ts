import type { PromptInputs } from "../prompt/build.js";
import { presentIn } from "../session/checks.js";
import type { User } from "../session/user.js";
import { USER_PROMPT_FILES } from "../session/user.js";
import { messageOf, type Notice } from "../text/notice.js";
import { escapeReservedTags } from "../text/quote.js";
import type { UserAccess } from "../tools/tool.js";
import { userPath } from "../tools/tool.js";
import { fitFiles } from "../workspace/budget.js";
import type { Sources } from "./sources.js";

/** A user, with their files as a turn last read them. */
export interface UserInput extends UserAccess {
  /** By path. */
  files: Record<string, string>;
  /** The stored files could not be read. */
  isUnknown: boolean;
}

export async function gatherUser(sources: Sources, user: User, notices: Notice[]): Promise<UserInput> {
  const { users } = await sources.sessions();
  const [id, passed] = [String(user.id), presentIn(user.files)];
  const joined = (stored: Record<string, string>): Record<string, string> =>
    Object.fromEntries(
      Object.keys({ ...passed, ...stored }).map((name) => [
        userPath(name),
        escapeReservedTags([passed[name], stored[name]].filter(Boolean).join("\n")),
      ]),
    );
  const stored = await users.read(id).catch((error) => {
    const message = `The user's stored files could not be read, so the session keeps their last text: ${messageOf(error)}`;
    notices.push({ level: "warning", code: "user-files-unreadable", message });
  });
  const input: UserInput = {
    id,
    timezone: user.timezone || undefined,
    files: joined(stored ?? {}),
    // Stored text follows the passed text, so a passed file is not known whole either.
    isUnknown: !stored,
    async readFiles() {
      input.files = joined(await users.read(id));
      return input.files;
    },
    async changeMemory(change) {
      await users.change(id, "MEMORY.md", change);
      // What a tool quotes must be in the files, or the ledger would take it for deleted.
      await input.readFiles();
    },
  };
  return input;
}

/** A user's part of the prompt. It has a budget of its own, so that it never moves a cut in the files that all share. */
export function fitUser(
  { files, timezone }: UserInput,
  perFile: number,
  window = Number.POSITIVE_INFINITY,
): { user: PromptInputs["user"]; notices: Notice[] } {
  const given = USER_PROMPT_FILES.map(userPath).flatMap((path) =>
    files[path] ? { name: path, path, text: files[path], identities: [], notices: [] } : [],
  );
  // A character is seldom more than a token, so this leaves most of the conversation's room free.
  const fitted = fitFiles(given, { perFile, total: Math.min(2 * perFile, Math.floor(window / 7)), byWindow: true });
  return { user: { timezone, files: fitted }, notices: fitted.flatMap(({ notice }) => notice ?? []) };
}
