import type { ContextFile } from "../prompt/facts.js";
import { formatFile } from "../prompt/sections/files.js";
import { type Cut, cutMarkdown, describeOmission } from "../text/cut.js";
import type { Notice } from "../text/notice.js";
import type { WorkspaceFile } from "./file.js";

/** What HEARTBEAT.md keeps in reserve while only heartbeat turns send it. */
const RESERVE_CHARS = 2000;

export interface FileBudget {
  perFile: number;
  total: number;
  /** The total was lowered to fit the model's window. */
  byWindow?: boolean;
}

export interface FittedFile extends ContextFile {
  notice?: Notice;
}

/** Rounds down by at most a 32nd, so that a small edit to one file seldom moves the cuts in the others. */
function coarse(share: number): number {
  const step = 2 ** Math.max(Math.floor(Math.log2(share)) - 5, 0);
  return share - (share % step);
}

/** Small files get all that they want; the others share the rest equally. */
function fairShares(wants: readonly number[], total: number): number[] {
  const shares = wants.map(() => 0);
  const order = wants.map((want, index) => ({ want, index })).sort((a, b) => a.want - b.want);
  let left = total;
  for (const [position, { want, index }] of order.entries()) {
    const share = Math.min(want, Math.floor(left / (order.length - position)));
    shares[index] = share < want ? coarse(share) : share;
    left -= share;
  }
  return shares;
}

const lastCuts = new WeakMap<WorkspaceFile, { limit: number; cut: Cut }>();

const raisable = (setting: string): [string, string] => [setting, `Shorten it, or raise agents.defaults.${setting}.`];

function fit(file: WorkspaceFile, limit: number, budget: FileBudget): FittedFile {
  const { name, path, text } = file;
  if (text === undefined) return { name, path, unusable: Boolean(file.fault) };
  const last = lastCuts.get(file);
  const cut = last?.limit === limit ? last.cut : cutMarkdown(text, limit, file.seam);
  lastCuts.set(file, { limit, cut });
  if (!cut.omitted) return { name, path, text };

  const [cause, fix] =
    limit >= text.length
      ? ["the limit on loaded bytes", "Move older parts to other files."]
      : limit >= budget.perFile
        ? raisable("bootstrapMaxChars")
        : budget.byWindow
          ? ["the context window", "Shorten it, or use a larger window."]
          : raisable("bootstrapTotalMaxChars");
  const size = file.seam === undefined ? `${text.length} characters` : `${file.bytes} bytes`;
  const notice: Notice = {
    level: "warning",
    code: "file-cut",
    message: `${path} was cut from ${size} to ${cut.text.length} characters by ${cause}. Left out: ${describeOmission(cut.omitted)}.`,
    path,
    fix,
    names: cut.omitted.headings.slice(0, 1000),
  };
  return { name, path, text: cut.text, cut: true, notice };
}

/**
 * Fits files into their budget. An `occasional` file is sent on some turns only; it is still counted on all of them,
 * so that the other files are cut alike on every turn.
 */
export function fitFiles(files: readonly WorkspaceFile[], budget: FileBudget, occasional?: string): FittedFile[] {
  const most = (file: WorkspaceFile): number => Math.min(file.text?.length ?? 0, budget.perFile);
  const markers = files.reduce((sum, file) => sum + (file.text === undefined ? formatFile(file).length : 0), 0);
  const total = Math.max(budget.total - markers, Math.floor(budget.total / 2));
  const shares = fairShares(
    files.map((file) => (file.name === occasional ? Math.min(most(file), RESERVE_CHARS) : most(file))),
    total,
  );
  const spare = shares.reduce((left, share) => left - share, total);
  return files.map((file, index) =>
    fit(file, Math.min(most(file), (shares[index] ?? 0) + (file.name === occasional ? spare : 0)), budget),
  );
}
