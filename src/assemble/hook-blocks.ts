import { type Block, type Prompt, toPrompt } from "../ledger/blocks.js";
import type { PromptHookResult } from "../plugins/run.js";

const block = (id: string, placement: Block["placement"], text?: string): Block[] =>
  text ? [{ id, kind: "section", section: id, placement, text, personal: placement === "dynamic" }] : [];

/** A prompt as `before_prompt_build` hooks have changed it. */
export function withHookText(
  prompt: Prompt,
  { systemPrompt, prependSystemContext, appendSystemContext }: PromptHookResult,
): Prompt {
  if (!systemPrompt && !prependSystemContext && !appendSystemContext) return prompt;
  return toPrompt([
    ...block("hook_prepend", "stable", prependSystemContext),
    ...(systemPrompt ? block("hook_prompt", "stable", systemPrompt) : prompt.blocks),
    ...block("hook_append", "dynamic", appendSystemContext),
  ]);
}
