export type Log = (level: "info" | "warning" | "error", event: string, fields?: Record<string, unknown>) => void;

/** One JSON object for each line of standard output. */
export const logLine: Log = (level, event, fields) =>
  void process.stdout.write(`${JSON.stringify({ time: new Date().toISOString(), level, event, ...fields })}\n`);

/** An error's own words. What follows a colon is quoted from a provider, harness or parser, and may repeat the prompt. */
export const loggable = (message: string): string => message.split(/:\s|\n/, 1)[0] ?? "";
