const setFlags = (flags: string): void => process.getBuiltinModule("node:v8").setFlagsFromString(flags);

/** For a command that makes much garbage. On a large machine V8 would let it reach four times what is in use. */
export const collectGarbageEarly = (): void => setFlags("--heap-growing-percent=30 --semi-space-growth-factor=1");

const BUSY_REQUESTS = 16;

/** Saving memory costs time, so a server does that only once it has had many requests at once. */
export function saveMemoryOnceBusy(): void {
  let open = 0;
  let isBusy = false;
  setFlags("--semi-space-growth-factor=1");
  process.getBuiltinModule("node:diagnostics_channel").subscribe("http.server.request.start", (event) => {
    if (isBusy) return;
    (event as { response: NodeJS.EventEmitter }).response.once("close", () => open--);
    isBusy = ++open >= BUSY_REQUESTS;
    if (isBusy) setFlags("--heap-growing-percent=30 --optimize-for-size");
  });
}
