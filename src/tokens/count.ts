import { rankFinder } from "./vocabulary.js";

export type TokenCounter = (text: string) => number;

/** Private members of gpt-tokenizer's core. Its version is pinned, and a test compares our counts with its own. */
interface Merger {
  getBpeRankFromBytes(token: Uint8Array): number | undefined;
  bytePairMerge(piece: Uint8Array): number[];
}

const MAX_REMEMBERED = 50_000;
/** V8 copies a substring this short. A longer one would keep the whole text that it was cut from alive. */
const MAX_REMEMBERED_CHARS = 12;

/** gpt-tokenizer splits and merges. Only its vocabulary is replaced, since that takes longer to load than Node. */
async function load(): Promise<TokenCounter> {
  const [{ BytePairEncodingCore }, { O200K_TOKEN_SPLIT_REGEX: pieces }, { default: table }] = await Promise.all([
    import("gpt-tokenizer/BytePairEncodingCore"),
    import("gpt-tokenizer/encodingParams/constants"),
    import("#o200k"),
  ]);
  const rankOf = rankFinder(Buffer.from(table, "base64"));
  const merger = new BytePairEncodingCore({ bytePairRankDecoder: [], tokenSplitRegex: pieces }) as unknown as Merger;
  merger.getBpeRankFromBytes = rankOf;

  const known = new Map<string, number>();
  const encoder = new TextEncoder();
  function countPiece(piece: string): number {
    const bytes = encoder.encode(piece);
    const tokens = rankOf(bytes) === undefined ? merger.bytePairMerge(bytes).length : 1;
    if (known.size >= MAX_REMEMBERED) known.clear();
    if (piece.length <= MAX_REMEMBERED_CHARS) known.set(piece, tokens);
    return tokens;
  }
  return (text) => {
    let tokens = 0;
    for (const piece of text.match(pieces) ?? []) tokens += known.get(piece) ?? countPiece(piece);
    return tokens;
  };
}

let loaded: Promise<TokenCounter> | undefined;

/** Counts o200k tokens. Text that spells a special token counts as plain text. */
export function loadTokenCounter(): Promise<TokenCounter> {
  loaded ??= load();
  return loaded;
}
