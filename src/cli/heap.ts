/** For a command that makes much garbage. On a large machine V8 would let it reach four times what is in use. */
export const collectGarbageEarly = (): void =>
  process.getBuiltinModule("node:v8").setFlagsFromString("--heap-growing-percent=30 --semi-space-growth-factor=1");

/** For a command that holds hundreds of large requests at once. */
export function keepHeapSmall(): void {
  collectGarbageEarly();
  process.getBuiltinModule("node:v8").setFlagsFromString("--optimize-for-size");
}
