import { LONGEST_TAG, mayOpenBlock, splitThinking } from "../text/thinking.js";
import type { TurnEvent } from "./types.js";

/** Turns the `<think>` blocks of streamed replies into reasoning events. `flush` ends a reply. */
export function thinkingFilter(emit: (event: TurnEvent) => void): { push(event: TurnEvent): void; flush(): void } {
  /** The reply so far, until its own text has begun. */
  let held: string | undefined = "";
  let thinkingSent = 0;

  function release(whole: boolean): void {
    if (!held) return;
    const { thinking, text, open } = splitThinking(held);
    // The end of an open block may be the start of its closing tag.
    const sure = open && !whole ? Math.max(0, thinking.length - LONGEST_TAG) : thinking.length;
    if (sure > thinkingSent) emit({ type: "reasoning", text: thinking.slice(thinkingSent, sure) });
    thinkingSent = Math.max(thinkingSent, sure);
    if (!text || (!whole && mayOpenBlock(text))) return;
    held = undefined;
    emit({ type: "text", text });
  }

  function flush(): void {
    release(true);
    [held, thinkingSent] = ["", 0];
  }

  return {
    flush,
    push(event) {
      if (event.type === "text" && held !== undefined) {
        held += event.text;
        return release(false);
      }
      if (event.type === "retry") [held, thinkingSent] = ["", 0];
      if (event.type === "tool-call") flush();
      emit(event);
    },
  };
}
