import type { Assembly } from "../assemble/assemble.js";
import { passagesToWatch } from "../assemble/origins.js";
import type { Quotes } from "../ledger/types.js";
import { lastingFacts } from "../session/facts.js";
import type { ToolCall, ToolResult } from "../tools/call.js";
import { callTool } from "../tools/call.js";
import { toolRefusal } from "../tools/policy.js";
import type { Background, CallContext, SessionAccess } from "../tools/tool.js";
import { ruleFoldersTo } from "../workspace/rules.js";
import { assembleTurn } from "./plan.js";
import { withChoices } from "./resolve.js";
import { statusCard } from "./status-card.js";
import type { Turn } from "./turn.js";

/** A result may fill about a quarter of a small window. */
function resultLimit({ access, window }: Assembly): number {
  const usual = !window ? 16_000 : window >= 200_000 ? 64_000 : window >= 100_000 ? 32_000 : Math.min(16_000, window);
  return access.setup.settings.contextLimits?.toolResultMaxChars ?? usual;
}

function sessionAccess(turn: Turn, assembly: Assembly, background: Background): SessionAccess {
  const { session, given, facts, approve } = turn;
  const { key, state } = session;
  const { tools, barred } = assembly.toolset;
  const inherited = {
    ...lastingFacts(facts),
    // Jobs are stored together, where no user's text belongs.
    ...(facts.user && { user: { ...facts.user, files: undefined } }),
    toolsWithin: tools.map(({ name }) => name).filter((name) => !barred(name)),
  };
  const parent = {
    key,
    depth: state.kind.type === "subagent" ? state.kind.depth : 0,
    facts: { ...inherited, model: assembly.model?.ref, thinking: assembly.inputs.thinking },
    approve,
  };
  return {
    key,
    facts: inherited,
    chooseModel: (model) => session.commit({ set: { choices: { model } } }),
    statusCard: async () =>
      statusCard(session, await assembleTurn({ ...turn, facts: withChoices(session.state, given) })),
    spawn: (task) => background.spawn(parent, task),
  };
}

/** Runs one of the model's tool calls, and tells the caller of the turn about it. */
export async function runToolCall(
  turn: Turn,
  assembly: Assembly,
  call: ToolCall,
  maxChars = Number.POSITIVE_INFINITY,
): Promise<ToolResult> {
  const { runtime, session, sources, signal, notice, approve } = turn;
  turn.emit({ type: "tool-call", ...call });
  // The config may have changed since the turn began, and the tool list must stay as it is for the cache's sake.
  const { setup } = await runtime.sources.current().catch(() => sources);
  const refusal = toolRefusal(setup, turn.facts, assembly.model, assembly.toolset.tools);
  const background = await runtime.background();
  const quotes: Quotes = {};
  const known = session.state.latest.folders ?? [];
  const folders = new Set(known);
  const context: CallContext = {
    ...assembly.access,
    setup,
    signal,
    notice,
    approve,
    background,
    model: assembly.model?.settings,
    limit: Math.min(resultLimit(assembly), maxChars),
    deliver: sources.options.deliver,
    session: sessionAccess(turn, assembly, background),
    sessions: await runtime.sessions(),
    reload: async () => (await runtime.sources.reload()).setup,
    worksOn(path) {
      for (const folder of ruleFoldersTo(setup.workspace, path)) folders.add(folder);
    },
    quote(path, text) {
      const earlier = quotes[path] ?? session.state.quotes[path] ?? [];
      const all = [...new Set([...earlier, ...passagesToWatch(sources.scan(), assembly.access.reader, path, text)])];
      if (all.length > earlier.length) quotes[path] = all;
    },
  };
  const { tools, barred } = assembly.toolset;
  const result = turn.repeats.check(
    call,
    await callTool(tools, (name) => refusal(name) ?? barred(name), call, context),
  );
  // A session that only serves tools has no history for a quote to stay in.
  if (session.state.head && Object.keys(quotes).length) await session.commit({ quotes });
  if (session.state.head && folders.size > known.length)
    await session.commit({ set: { latest: { folders: [...folders] } } });
  turn.emit({ type: "tool-result", id: call.id, name: call.name, text: result.text, failed: result.failed });
  return result;
}
