import { toolChanges } from "../timeline.js";
import { type Cache, type Counted, sharedBlocks } from "./cache.js";
import { type Difference, excerpts, systemDifferences } from "./locate.js";

const KINDS = ["model", "tool", "system", "setting", "message"] as const;

type Blocks = readonly Counted[];

/** A cause without its message number, so that the totals group like causes. */
export const topicOf = (cause: string): string => cause.replace(/^message \d+/, "a message");

const has = (blocks: Blocks, block: Counted | undefined): boolean => blocks.some(({ hash }) => hash === block?.hash);

/** `before` and `after` start at the first block that differs. */
function messageDifference(cache: Cache, before: Blocks, after: Blocks): Difference {
  const [old, fresh] = [before[0], after[0]];
  const name = (block?: Counted): string => `message ${block?.message} (${block?.name})`;
  const [was = "", is = ""] = [cache.textOf(old), cache.textOf(fresh)];
  const edited = { cause: `${name(old)} changed`, ...excerpts(was, is) };
  const gone = excerpts(was, "");
  if (has(after, old)) {
    // A note that trails each request stands, on the next one, where the reply to it belongs.
    const trails = old?.message === before.at(-1)?.message && fresh?.name === "assistant";
    if (trails) return { cause: `${name(old)} was moved behind newer messages`, ...gone };
    if (!has(before, fresh) && before[1]?.hash !== after[1]?.hash)
      return { cause: `${name(fresh)} was put before earlier messages`, ...excerpts("", is) };
  }
  if (
    !has(before, fresh) &&
    (cache.similar(old, fresh) || (old?.name === fresh?.name && before[1]?.hash === after[1]?.hash))
  )
    return edited;
  const kept = before.find((block) => has(after, block));
  const more = (kept?.message ?? (before.at(-1)?.message ?? 0) + 1) - (old?.message ?? 0) > 1;
  return { cause: `${name(old)} ${more ? "and the messages after it were" : "was"} removed`, ...gone };
}

function differencesIn(cache: Cache, kind: Counted["kind"], before: Blocks, after: Blocks): Difference[] {
  const same = sharedBlocks(before, after);
  if (same === before.length && (kind === "message" || same === after.length)) return [];
  if (kind === "message") return [messageDifference(cache, before.slice(same), after.slice(same))];
  const [old, fresh] = [before[same], after[same]];
  const [was = "", is = ""] = [cache.textOf(old), cache.textOf(fresh)];
  if (kind === "tool") {
    const byName = (blocks: Blocks): Map<string, number> => new Map(blocks.map(({ name, hash }) => [name, hash]));
    const shown = excerpts(has(after, old) ? "" : was, has(before, fresh) ? "" : is);
    return [{ cause: toolChanges(byName(before), byName(after)), ...shown }];
  }
  // Settings are listed only for the models that they matter to, and a change of model is named already.
  if (kind === "setting" && !(old && fresh)) return [];
  if (kind !== "system") {
    const cause = kind === "model" ? "the model changed" : `the setting ${old?.name} changed`;
    return [{ cause, ...excerpts(was, is) }];
  }
  if (before.some((block) => cache.textOf(block) === undefined))
    return [{ cause: "the system text changed, too long ago to show how", before: "", after: "" }];
  const joined = (blocks: Blocks): string =>
    blocks
      .slice(same)
      .map((block) => cache.textOf(block))
      .join("\n");
  const found = systemDifferences(joined(before), joined(after));
  return found.length ? found : [{ cause: "the system text was divided into other blocks", before: "", after: "" }];
}

/** How a request differs from an earlier one, in the order in which a cache meets the changes. */
export const differences = (cache: Cache, earlier: Blocks, blocks: Blocks): Difference[] =>
  KINDS.flatMap((kind) => {
    const of = (all: Blocks): Blocks => all.filter((block) => block.kind === kind);
    return differencesIn(cache, kind, of(earlier), of(blocks));
  });

/** The tokens that were processed although the earlier request had sent them already. New text is no loss. */
export function lostTokens(cache: Cache, earlier: Blocks, blocks: Blocks, cachedTokens: number): number {
  const spare = new Map<number, number>();
  for (const { hash } of earlier) spare.set(hash, (spare.get(hash) ?? 0) + 1);
  const present = new Set(blocks.map(({ hash }) => hash));
  const dropped = earlier.filter(({ hash }) => !present.has(hash));
  // In a request that has not grown, a like message in the same place is another answer, not an edit of the old one.
  const grew = (blocks.at(-1)?.message ?? 0) > (earlier.at(-1)?.message ?? 0);
  let end = 0;
  let lost = 0;
  for (const block of blocks) {
    end += block.tokens;
    const processed = Math.min(block.tokens, Math.max(end - cachedTokens, 0));
    const copies = spare.get(block.hash) ?? 0;
    spare.set(block.hash, copies - 1);
    if (copies > 0) lost += processed;
    else if (processed) {
      const at = dropped.findIndex(
        (old) =>
          old.kind === block.kind &&
          old.name === block.name &&
          old.message === block.message &&
          (old.kind !== "message" || (grew && cache.similar(old, block))),
      );
      const [old] = at < 0 ? [] : dropped.splice(at, 1);
      if (old) lost += Math.max(processed - Math.max(block.tokens - old.tokens, 0), 0);
    }
  }
  return lost;
}
