export { advance, type Decision, type LedgerInput } from "./advance.js";
export { type Alignment, align } from "./align.js";
export type { Block, Prompt } from "./blocks.js";
export type { Origin, Origins } from "./deletion.js";
export { type Layout, layoutOf, type Slot } from "./layout.js";
export { redact } from "./redact.js";
export { applyEntry, EMPTY_LEDGER } from "./state.js";
export type * from "./types.js";
