import type { RebaseReason } from "./types.js";

/** Each reason for a rebase, as the end of a sentence. */
export const REASONS: Record<RebaseReason, string> = {
  start: "the session began",
  reset: "the session was reset",
  compaction: "the history was compacted",
  model: "the model changed",
  tools: "the tools changed",
  effort: "the thinking level changed, which this model's cache does not survive",
  unfollowed: "this model cannot be trusted to follow a note of such a change",
  withdrawn: "a private file was withdrawn",
  deleted: "text was deleted that must not be sent again",
  aged: "superseded text had been in the request for a day",
  lost: "the stored prompt was missing or damaged",
  refresh: "a refresh was asked for",
  expired: "the cache had expired, so folding in the updates was free",
  outweighed: "rereading the updates had cost as much as a fresh prompt",
  history: "the history was edited or rewound",
  role: "the model stopped taking system messages in mid-conversation",
  reasoning: "the provider refused the model's earlier reasoning",
};
