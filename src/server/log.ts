/** Writes one JSON object as a line of standard output. */
export function log(level: "info" | "warning" | "error", event: string, fields: object): void {
  const line = { time: new Date().toISOString(), level, event, ...fields };
  process.stdout.write(`${JSON.stringify(line)}\n`);
}

/** An error's own words. What follows a colon is quoted from a provider, harness or parser, and may repeat the prompt. */
export const loggable = (message: string): string => message.split(/:\s|\n/, 1)[0] ?? "";
