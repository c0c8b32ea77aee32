/** One section, file or skill of a prompt. */
export interface Block {
  /** A section's id, `file:NAME` or `skill:NAME`. */
  id: string;
  /** Only a preview of a session has an `update`, which is sent after the system text. */
  kind: "section" | "file" | "skill" | "update";
  /** The section that it belongs to. */
  section: string;
  text: string;
  /** Its side of the cache boundary. */
  placement: "stable" | "dynamic";
  /** The file that its text came from. */
  source?: string;
  /** It continues the block before it on the next line, with no blank line between. */
  tight?: boolean;
  /** A session tells the model this once, and leaves it out of later heads. */
  once?: boolean;
  /** Its text came with the call, so it is stored with its session and shared with no other. */
  personal?: boolean;
  /** Its text is to be known and not obeyed, so a note that quotes it says so. */
  data?: boolean;
}

export interface Prompt {
  text: string;
  /** The text above the cache boundary, and the text below it. A blank line joins them. */
  stable: string;
  dynamic: string;
  blocks: Block[];
}

export function joinBlocks(blocks: readonly Block[]): string {
  let text = "";
  for (const block of blocks) text += (text && (block.tight ? "\n" : "\n\n")) + block.text;
  return text;
}

export function toPrompt(blocks: Block[]): Prompt {
  const stable = joinBlocks(blocks.filter(({ placement }) => placement === "stable"));
  const dynamic = joinBlocks(blocks.filter(({ placement }) => placement === "dynamic"));
  return { text: stable && dynamic ? `${stable}\n\n${dynamic}` : stable + dynamic, stable, dynamic, blocks };
}
