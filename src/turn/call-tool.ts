import { assemble } from "../assemble/assemble.js";
import type { TurnFacts } from "../session/facts.js";
import type { OpenSession } from "../session/sessions.js";
import { defaultSessionKey, resolveSpeaker } from "../session/speaker.js";
import type { ToolCall, ToolResult } from "../tools/call.js";
import { openTurn } from "./run.js";
import { runToolCall } from "./tool-calls.js";
import type { Runtime } from "./turn.js";

/** Runs one tool outside any turn, as for an MCP client. */
export async function callToolAlone(
  runtime: Runtime,
  call: Omit<ToolCall, "id">,
  request: TurnFacts & { signal?: AbortSignal },
): Promise<ToolResult> {
  const { config } = (await runtime.sources.current()).setup;
  // A session of its own, since the turn that started the client may hold the lock of the usual one.
  const key = request.session ?? `mcp:${defaultSessionKey(resolveSpeaker(config, request)) ?? crypto.randomUUID()}`;
  const run = async (session: OpenSession): Promise<ToolResult> => {
    const turn = await openTurn(runtime, session, request);
    const assembly = await assemble(turn.sources, { ...turn.facts, session: request.session });
    return runToolCall(turn, assembly, { id: crypto.randomUUID(), ...call });
  };
  return (await runtime.sessions()).open(key, run, request.signal);
}
