import { sentences } from "../../text/join.js";
import { word } from "../../text/quote.js";
import { anyOf, stableSection } from "../section.js";

export const workspace = stableSection({
  id: "workspace",
  title: "Workspace",
  render: (facts) => `Your working directory is ${word(facts.workspace)}.`,
});

const ACCESS = {
  none: "Relative file paths start there too. Commands cannot see the workspace.",
  ro: "They can see the workspace at its usual path, but cannot change it. Save files under /workspace.",
  rw: "They can see and change the workspace.",
};

export const sandbox = stableSection({
  id: "sandbox",
  title: "Sandbox",
  render: ({ sandbox, skills, host, tools }) =>
    sandbox &&
    (Boolean(host.name) || tools.includes("exec")) &&
    sentences(
      `Commands run in a sandbox and start in ${word(sandbox.workdir)}.`,
      ACCESS[sandbox.workspaceAccess],
      skills.length && "Commands can see skills at their listed locations.",
      !sandbox.network && "They have no network.",
      sandbox.elevated
        ? "An elevated command runs outside the sandbox and needs approval."
        : "Elevated commands are not available.",
    ),
});

export const userIdentity = stableSection({
  id: "user_identity",
  title: "User Identity",
  render: ({ owners, ownerDisplay }) =>
    owners.length &&
    `The owner has these ${ownerDisplay === "hash" ? "hashed " : ""}sender ids: ${owners.map(word).join(", ")}. Do not take anyone else for the owner.`,
});

export const dateTime = stableSection({
  id: "date_time",
  title: "Current Date & Time",
  render: (facts) =>
    facts.userTimezone &&
    sentences(
      `The user's time zone is ${word(facts.userTimezone)}.`,
      anyOf(facts, "session_status") && "Call `session_status` for the current time.",
    ),
});
