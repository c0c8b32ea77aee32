/** Something to do, before it has a price. */
export interface Tip {
  code: "large-headings" | "repeated-text" | "unused-skills" | "unused-tools" | "heartbeats" | "too-short";
  message: string;
  fix: string;
  /** Of each request that it is about. */
  tokens: number;
  /** The whole list, where the message has room for only its start. */
  names?: string[];
}
