import { sha256 } from "./hash.js";
import { realPathOf } from "./read.js";

/** Ends the keys that belong to one workspace. It is empty unless unrelated projects share the store. */
export const workspaceSuffix = ({ shared }: { shared?: boolean }, workspace: string): string =>
  shared ? `@${sha256(realPathOf(workspace)).slice(0, 8)}` : "";
