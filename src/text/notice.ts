/** Something that was cut, skipped or withheld. Every report prints these same records. */
export interface Notice {
  /** `info` is by design; `warning` and `error` mean that something meant for the model may not reach it. */
  level: "info" | "warning" | "error";
  code: string;
  message: string;
  path?: string;
  fix?: string;
  /** The whole list, where the message has room for only its start. */
  names?: string[];
}

/** A failure that the user can mend. Its message names the cause and the fix. */
export class ProemError extends Error {
  override name = "ProemError";
  readonly code: string;

  constructor(code: string, message: string) {
    super(message);
    this.code = code;
  }
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

export const codeOf = (error: unknown): string | undefined => (error as { code?: string } | undefined)?.code;

export const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;

export function listSome(names: readonly string[], most = 8): string {
  const rest = names.length - most;
  return names.slice(0, most).join(", ") + (rest > 0 ? ` and ${rest} more` : "");
}
