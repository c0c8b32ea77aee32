/** For a command that makes much garbage. On a large machine V8 would let it reach four times what is in use. */
export const collectGarbageEarly = (): void =>
  process.getBuiltinModule("node:v8").setFlagsFromString("--heap-growing-percent=30 --semi-space-growth-factor=1");
