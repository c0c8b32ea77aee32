// Anthropic's Messages API.
import { claude, claudeCache, markRules } from "./claude.js";
import { blockOf, partsOf, repeated, setting, tokensOf } from "./prompt.js";
import { binding, thinkingRules } from "./thinking.js";

const isToolChange = ({ type }) => type === "tool_addition" || type === "tool_removal";
const ofType = (wanted, message) => partsOf(message?.content).filter(({ type }) => type === wanted);
const hasBeta = ({ headers }, ...names) => names.some((name) => headers["anthropic-beta"]?.includes(name));

function blocksOf({ body }) {
  const block = (role, path, more?) => (part, index) => {
    const holders = [...(Array.isArray(part.content) ? part.content : []), part.tool?.definition, part];
    const marks = holders.flatMap((holder) => holder?.cache_control ?? []);
    const text = part.thinking === undefined ? {} : { text: part.thinking + part.signature };
    const facts = { part, type: part.type, path: `${path}.${index}`, marks, deferred: part.defer_loading };
    return blockOf(role, part, { ...facts, ...text, ...more });
  };
  const lastUser = body.messages.findLastIndex(({ role }) => role === "user");
  const messages = body.messages.flatMap(({ role, content, clear_at, output_config }, index) => {
    const passing = clear_at === "next_user_message";
    const more = { passing, cleared: passing && index < lastUser };
    return [
      ...(output_config ? [{ ...setting(output_config), part: output_config }] : []),
      ...partsOf(content).map(block(role, `messages.${index}.content`, more)),
    ];
  });
  const tools = (body.tools ?? []).map(block("tools", "tools"));
  const { type, budget_tokens } = body.thinking ?? {};
  const hasImage = messages.some((one) => one.type === "image");
  return [
    // Tool changes need hidden text at the very start, which a deferred tool puts there in advance.
    setting(tools.some(({ deferred }) => deferred) || messages.some(isToolChange)),
    ...tools,
    setting(body.speed),
    ...partsOf(body.system || []).map(block("prompt", "system")),
    setting(body.tool_choice ?? { type: "auto" }, type, budget_tokens, body.output_config?.effort, hasImage),
    ...messages,
  ];
}

const shown = (blocks) => blocks.filter(({ deferred, cleared }) => !deferred && !cleared);

function* settingRules(call, facts) {
  const { max_tokens, thinking, output_config, tool_choice, temperature, stream } = call.body;
  const [budgeted, forced] = [thinking?.type === "enabled", ["any", "tool"].includes(tool_choice?.type)];
  const effort = output_config?.effort;
  if (!Number.isInteger(max_tokens) || max_tokens < 0) yield "max_tokens: Field required, as a whole number";
  if (max_tokens === 0 && (stream || budgeted || forced || output_config?.format)) {
    yield "max_tokens: 0 cannot be used with streaming, a thinking budget, an output format or a forced tool";
  }
  if (thinking?.block_binding && (thinking.type === "disabled" || !hasBeta(call, "thinking-binding-controls"))) {
    yield `thinking.${thinking.type}.block_binding: Extra inputs are not permitted`;
  }
  if (!facts) return;
  if (max_tokens > facts.maxOutput) {
    yield `max_tokens: ${max_tokens} > ${facts.maxOutput}, which is the maximum allowed number of output tokens for ${call.model}`;
  }
  if (thinking && !facts.thinking.includes(thinking.type)) {
    yield `"thinking.type.${thinking.type}" is not supported for this model.`;
  }
  if (budgeted && !(thinking.budget_tokens >= 1024)) {
    yield "thinking.enabled.budget_tokens: Input should be greater than or equal to 1024";
  }
  if (budgeted && thinking.budget_tokens >= max_tokens && !hasBeta(call, "interleaved-thinking")) {
    yield "`max_tokens` must be greater than `thinking.budget_tokens`.";
  }
  if (budgeted && forced) yield "Thinking may not be enabled when tool_choice forces tool use.";
  for (const level of [effort, ...call.body.messages.map((message) => message.output_config?.effort)]) {
    if (level && !facts.efforts.includes(level)) yield `This model does not support effort level '${level}'.`;
  }
  const sampling = facts.sampling && !(call.headers["anthropic-version"] >= "2026-10-21");
  for (const name of ["temperature", "top_p", "top_k"]) {
    if (!sampling && call.body[name] !== undefined) yield `\`${name}\` is deprecated for this model.`;
  }
  if ((budgeted || thinking?.type === "adaptive") && (temperature ?? 1) !== 1) {
    yield "`temperature` may only be set to 1 when thinking is enabled or in adaptive mode.";
  }
}

function* systemMessageRules(call, facts) {
  const { messages, tools = [] } = call.body;
  const known = new Set(tools.map(({ name }) => name));
  const isTurn = ({ role }) => role !== "system";
  for (const [index, { role, content, clear_at, output_config }] of messages.entries()) {
    if (role !== "system") continue;
    const [at, parts] = [`messages.${index}`, partsOf(content)];
    if (!facts?.systemMessages) yield "role 'system' is not supported on this model";
    if (clear_at && !hasBeta(call, "mid-conversation-system-clear-at")) {
      yield `${at}.clear_at: Extra inputs are not permitted`;
    }
    // Claude Code sends this under the second name.
    if (output_config && !hasBeta(call, "mid-conversation-output-config", "per-turn-control")) {
      yield `${at}.output_config: Extra inputs are not permitted`;
    }
    if (output_config?.effort && (!facts.effortMessages || call.body.thinking?.type === "disabled")) {
      yield `${at}.output_config.effort requires a model that supports per-turn effort, with thinking on`;
    }
    // A message that only sets the effort may stand anywhere.
    if (!parts.length && output_config) continue;
    if (!parts.length) yield `${at}: system content must contain at least one block`;
    const [before, after] = [messages.slice(0, index).findLast(isTurn), messages.slice(index).find(isTurn)];
    if (!before) yield `${at}: use the top-level 'system' parameter for the initial system prompt`;
    if (before.role !== "user") yield `${at}: role 'system' must follow a 'user' message`;
    if (after?.role === "user") yield `${at}: role 'system' must precede an 'assistant' message or end the array`;
    for (const { type, tool } of parts.filter(isToolChange)) {
      const betas = ["inline-tools", ...(tool.definition ? [] : ["mid-conversation-tool-changes"])];
      if (clear_at === "next_user_message") yield `${at}: a system message with clear_at may hold only text`;
      if (!hasBeta(call, ...betas)) yield `${at}: Input tag '${type}' does not match any of the expected tags`;
      if (tool.definition) known.add(tool.definition.name);
      else if (!known.has(tool.name)) yield `${at}: Tool reference '${tool.name}' not found in available tools`;
    }
  }
}

function* messageRules({ body: { messages } }, facts, blocks) {
  if (!messages.length) yield "messages: at least one message is required";
  for (const [index, { role, content }] of messages.entries()) {
    if (!["user", "assistant", "system"].includes(role)) yield `messages: Unexpected role "${role}".`;
    const prefill = role === "assistant" && index === messages.length - 1;
    if (prefill && facts && !facts.prefill) {
      yield "This model does not support assistant message prefill. The conversation must end with a user message.";
    }
    if (role !== "system" && !prefill && partsOf(content).every(({ text }) => text?.trim() === "")) {
      yield `messages.${index}: all messages must have non-empty content except for the optional final assistant message`;
    }
  }
  const empty = blocks.find(({ type, text }) => type === "text" && !text);
  if (empty) yield `${empty.path}: text content blocks must be non-empty`;
}

/** Messages of one role that follow each other are one turn. */
function turnsOf(messages) {
  const turns = [];
  for (const [index, { role, content }] of messages.entries()) {
    if (role === "system" && !content?.length) continue;
    if (turns.at(-1)?.role !== role) turns.push({ role, index, content: [] });
    turns.at(-1).content.push(...partsOf(content));
  }
  return turns;
}

export function* callIdRules(blocks) {
  const calls = blocks.filter(({ type }) => type === "tool_use");
  for (const { part, path } of calls) {
    if (!/^[\w-]+$/.test(part.id ?? "")) yield `${path}.tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'`;
  }
  const again = repeated(calls.map(({ part }) => part.id));
  if (again) yield `${calls.findLast(({ part }) => part.id === again).path}: \`tool_use\` ids must be unique`;
}

function* toolRules({ body: { messages, tools = [] } }) {
  if (repeated(tools.map(({ name }) => name))) yield "tools: Tool names must be unique.";
  if (tools.length && tools.every((tool) => tool.defer_loading))
    yield "At least one tool must have defer_loading=false.";
  for (const [index, { name }] of tools.entries()) {
    if (!/^[\w-]{1,128}$/.test(name)) yield `tools.${index}.name: String should match pattern '^[a-zA-Z0-9_-]{1,128}$'`;
  }
  const turns = turnsOf(messages);
  for (const [position, turn] of turns.entries()) {
    const next = turns[position + 1]?.content ?? [];
    // Results count only at the start of the next turn.
    const end = next.findIndex(({ type }) => type !== "tool_result");
    const answered = next.slice(0, end < 0 ? undefined : end).map((part) => part.tool_use_id);
    const open = ofType("tool_use", turn).flatMap(({ id }) => (answered.includes(id) ? [] : id));
    if (open.length) {
      yield `messages.${turn.index}: \`tool_use\` ids were found without \`tool_result\` blocks immediately after: ${open.join(", ")}. Each \`tool_use\` block must have a corresponding \`tool_result\` block in the next message.`;
    }
    const asked = ofType("tool_use", turns[position - 1]).map(({ id }) => id);
    const results = ofType("tool_result", turn).map((part) => part.tool_use_id);
    const stray = results.find((id) => !asked.includes(id));
    if (stray) yield `messages.${turn.index}: unexpected \`tool_use_id\` found in \`tool_result\` blocks: ${stray}.`;
    if (repeated(results)) yield `messages.${turn.index}: each tool_use must have a single result.`;
  }
}

export const anthropic = {
  blocks: blocksOf,
  *rules(call, blocks) {
    const facts = claude(call.model);
    yield* settingRules(call, facts);
    yield* markRules(blocks, call.body.cache_control);
    yield* systemMessageRules(call, facts);
    yield* messageRules(call, facts, blocks);
    yield* callIdRules(blocks);
    yield* toolRules(call);
    yield* thinkingRules(blocks, call);
    const tokens = tokensOf(shown(blocks));
    if (tokens > facts?.window) yield `prompt is too long: ${tokens} tokens > ${facts.window} maximum`;
  },
  error: ({ message }) => ({ type: "error", error: { type: "invalid_request_error", message } }),
  usage: (call, blocks) => claudeCache(call.store(), shown(blocks), call.body.cache_control, call.model),
  reply(call, blocks, reply) {
    if (call.body.max_tokens === 0) return { text: "", reasoning: "", calls: [], finish: "max_tokens", warm: true };
    if (!reply.reasoning) return {};
    const display = call.body.thinking?.display ?? (claude(call.model)?.hidesThinking ? "omitted" : "summarized");
    const text = display === "summarized" ? reply.reasoning : "";
    const { prefix, previous } = binding(blocks, call);
    return { reasoning: text, signature: call.sign("claude", { model: call.model, text, prefix, previous }) };
  },
};
