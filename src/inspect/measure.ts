import type { FileReport } from "../assemble/files.js";
import { totalCost } from "../session/spent.js";
import type { Group } from "../text/labels.js";
import { GROUPS } from "../text/labels.js";
import type { Notice } from "../text/notice.js";
import { loadTokenCounter } from "../tokens/count.js";
import type { Cost } from "../wire/model.js";
import type { Usage } from "../wire/wire.js";
import type { Reader } from "../workspace/audiences.js";
import type { NextTurn } from "./next-turn.js";
import type { RequestPart } from "./parts.js";
import { isEstimate, partsOf, tokensIn } from "./parts.js";

export interface Measurement<P = RequestPart> {
  agent: string;
  workspace: string;
  audience: Reader;
  model?: string;
  /** Counts are o200k tokens. This is true unless the model is known to use that tokenizer. */
  estimate: boolean;
  /** The sum of `groups`, and of `parts`. */
  totalTokens: number;
  /** Of the tools and the system text above the cache boundary. */
  stableTokens: number;
  window?: number;
  groups: Record<Group, number>;
  parts: P[];
  /** `tokens` is what the file's block takes in the system text. Later edits to it count as updates. */
  files: (FileReport & { tokens: number })[];
  skills: { listed: number; searchable: number; unused: number };
  session?: {
    key: string;
    /** It is 0 for a session that has not begun. */
    turns: number;
    /** What the provider reported for the last request, and for all of them. */
    lastUsage?: Usage;
    usage: Usage;
    /** In dollars. It is null where a price is unknown. */
    cost: Cost | null;
  };
  /** Who builds the requests, where Proem does not. What it adds to them is not counted. */
  runBy?: string;
  notices: Notice[];
}

/** Counts each part of a request. */
export async function measure(turn: NextTurn, key?: string): Promise<Measurement> {
  const { assembly, before, sent, runBy } = turn;
  const { model, report } = assembly;
  const { setup, reader, skills } = assembly.access;
  const turnStart =
    sent === before
      ? undefined
      : sent.items.findLastIndex((item) => item.kind === "message" && item.message.role === "user");
  const cut = report.files.flatMap(({ name, state }) => (state === "cut" ? `file:${name}` : []));
  const parts = partsOf(sent, await loadTokenCounter(), { api: model?.settings.api, turnStart, cut });
  const within = (test: (part: RequestPart) => boolean): number => tokensIn(parts.filter(test));
  const groups = Object.keys(GROUPS).map((name) => [name, within(({ group }) => group === name)]);
  return {
    agent: setup.agentId,
    workspace: setup.workspace,
    audience: reader,
    model: model?.ref,
    estimate: isEstimate(model?.ref),
    totalTokens: tokensIn(parts),
    stableTokens: within(({ placement }) => placement === "stable"),
    window: assembly.window,
    groups: Object.fromEntries(groups),
    parts,
    files: report.files.map((file) => ({ ...file, tokens: within(({ id }) => id === `file:${file.name}`) })),
    skills: {
      listed: skills.listed.length,
      searchable: skills.unlisted.length,
      unused: skills.refused.length,
    },
    session: key
      ? { key, turns: before.turns, lastUsage: before.last?.usage, usage: before.usage, cost: totalCost(before.spent) }
      : undefined,
    runBy,
    notices: report.notices,
  };
}

export function missingFiles(workspace: string, files: readonly FileReport[]): Notice[] {
  const names = files.filter(({ state }) => state === "missing").map(({ name }) => name);
  const fix = '"proem init" creates the ones that it lacks.';
  const message = `${workspace} has no ${names.join(", ")}.`;
  return names.length ? [{ level: "info", code: "files-missing", message, names, fix }] : [];
}
