import type { Quotes } from "../session/record.js";
import { callTool, type ToolResult } from "../tools/call.js";
import type { ToolContext } from "../tools/tool.js";
import type { Assembly } from "./facade.js";
import { lastingFacts } from "./fact-table.js";
import { toolRefusal } from "./gather.js";
import { withQuote } from "./origins.js";
import { assembleInSession, placeInSession } from "./plan.js";
import { statusCard } from "./status-card.js";
import type { Turn } from "./turn.js";

/** A result may fill about a quarter of a small window. */
function resultLimit({ setup, window }: Assembly): number {
  const usual = !window ? 16_000 : window >= 200_000 ? 64_000 : window >= 100_000 ? 32_000 : Math.min(16_000, window);
  return setup.settings.contextLimits?.toolResultMaxChars ?? usual;
}

export async function toolContext(turn: Turn, assembly: Assembly): Promise<ToolContext> {
  const { core, session, facts } = turn;
  const { setup, reader, privacy, skills, skillRoots, inputs } = assembly;
  const background = await core.background();
  const toolsWithin = assembly.tools.map(({ name }) => name).filter((name) => !assembly.barred(name));
  const inherited = { ...lastingFacts(facts), toolsWithin };
  return {
    setup,
    reader,
    privacy,
    promptFiles: assembly.files.flatMap(({ path, injectedChars }) => (injectedChars ? path : [])),
    skills,
    skillRoots,
    hostPaths: [inputs.host?.docsPath ?? [], inputs.host?.sourcePath ?? []].flat(),
    sandbox: inputs.sandbox,
    limit: resultLimit(assembly),
    signal: turn.signal,
    approve: turn.request.approve ?? core.options.approve,
    deliver: core.options.deliver,
    notice: turn.notice,
    quote() {},
    background,
    sessions: await core.sessions(),
    reload: async () => (await core.reload()).setup,
    session: {
      key: session.key,
      facts: inherited,
      values: () => session.state.values,
      set: (values) => session.commit({ values }),
      async statusCard() {
        const now = placeInSession(setup.config, session.state, turn.given).facts;
        return statusCard(session.key, session.state, await assembleInSession(core, session.state, now));
      },
      spawn: async (task) => (await import("./subagent.js")).spawnSubagent(turn, assembly, inherited, task),
    },
  };
}

/** Runs one of the model's tool calls, and tells the caller of the turn about it. */
export async function runToolCall(
  turn: Turn,
  assembly: Assembly,
  call: { id: string; name: string; input: unknown },
  maxBytes = Number.POSITIVE_INFINITY,
): Promise<ToolResult> {
  turn.emit({ type: "tool-call", ...call });
  // The config may have changed since the turn began, and the tool list must stay as it is for the cache's sake.
  const { setup } = await turn.core.sources().catch(() => assembly);
  const refusal = toolRefusal(setup, turn.facts, assembly.model);
  const { session } = turn;
  const quotes: Quotes = {};
  const quote = (path: string, text: string): void =>
    void Object.assign(quotes, withQuote({ ...session.state.quotes, ...quotes }, assembly, path, text));
  // A character takes up to three bytes.
  const limit = Math.min(resultLimit(assembly), Math.floor(maxBytes / 3));
  const context = { ...(await toolContext(turn, assembly)), setup, quote, limit };
  const called = await callTool(assembly.tools, (name) => refusal(name) ?? assembly.barred(name), call, context);
  // An MCP client's session has no history for a quote to stay in.
  if (session.state.head && Object.keys(quotes).length) await session.commit({ quotes });
  const { result, stop } = turn.repeats.check(call, called);
  turn.emit({ type: "tool-result", id: call.id, name: call.name, ...result });
  if (stop) turn.stop(stop);
  return result;
}
