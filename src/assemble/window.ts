import { ProemError } from "../text/notice.js";
import { loadTokenCounter } from "../tokens/count.js";

/** What a prompt may hold. */
export interface Allowance {
  skillChars: number;
  fileChars: number;
  /** Ids of sections to leave out. */
  without: string[];
  withoutTools: string[];
}

/** The tools that go before any of the user's own text is cut, in that order. */
const SPARE_TOOLS = [
  ["gateway"],
  ["sessions_list"],
  ["sessions_spawn", "subagents"],
  ["update_plan"],
  ["cron"],
  ["session_status"],
];
/** The sections that a model can best do without, in the order in which they go. */
const SPARE_SECTIONS = [
  "documentation",
  "tool_call_style",
  "self_update",
  "model_aliases",
  "output_directives",
  "provider_prefix",
];
/** Budgets shrink in coarse steps, so that a small edit seldom moves every cut and spoils a session's cache. */
const STEP = 0.85;
const MIN_FILE_CHARS = 1500;
const MIN_SKILL_CHARS = 1000;
/** For the sections that come and go with the channel. They have no say in the fit, so that it is the same on every turn. */
const TURN_TOKENS = 200;

/** The tokens kept free for the conversation and the reply. */
export const conversationRoom = (window: number): number => Math.min(Math.ceil(window / 3), 32_000);

/** Ever smaller allowances, in the documented order of giving things up. */
function allowances(full: Allowance, budgetChars: number): Allowance[] {
  const steps = [full];
  const last = (): Allowance => steps.at(-1) ?? full;
  const shrink = (key: "skillChars" | "fileChars", floor: number): void => {
    while (last()[key] > floor) steps.push({ ...last(), [key]: Math.max(floor, Math.floor(last()[key] * STEP) - 50) });
  };
  shrink("skillChars", Math.max(Math.floor(budgetChars / 8), MIN_SKILL_CHARS));
  for (const names of SPARE_TOOLS) steps.push({ ...last(), withoutTools: [...last().withoutTools, ...names] });
  shrink("fileChars", Math.max(Math.floor(budgetChars / 3), MIN_FILE_CHARS));
  for (const id of SPARE_SECTIONS) steps.push({ ...last(), without: [...last().without, id] });
  shrink("skillChars", 0);
  shrink("fileChars", MIN_FILE_CHARS);
  return steps;
}

async function overBudget(text: string, budget: number): Promise<number | false> {
  // No token is shorter than a byte, so most prompts are known to fit without loading the tokenizer.
  if (text.length * 3 <= budget || Buffer.byteLength(text) <= budget) return false;
  const tokens = (await loadTokenCounter())(text);
  return tokens > budget && tokens;
}

/** The largest allowance under which `compose`, the prompt with its tool schemas, leaves room for a conversation. */
export async function fitWindow(
  window: number,
  full: Allowance,
  compose: (allowance: Allowance) => string,
): Promise<Allowance> {
  const budget = window - conversationRoom(window) - TURN_TOKENS;
  const whole = compose(full);
  const tokens = await overBudget(whole, budget);
  if (!tokens) return full;
  // A token is some four characters of English, but little more than one of Japanese.
  const steps = allowances(full, budget * (whole.length / tokens < 2.5 ? 2 : 4));
  let [tooBig, fits] = [0, steps.length - 1];
  const least = await overBudget(compose(steps[fits] ?? full), budget);
  if (least)
    throw tooSmall(
      window,
      `the smallest prompt with these tools takes ${least} tokens, and ${window - budget} are kept for the conversation`,
    );
  while (fits - tooBig > 1) {
    const middle = (fits + tooBig) >> 1;
    if (await overBudget(compose(steps[middle] ?? full), budget)) tooBig = middle;
    else fits = middle;
  }
  return steps[fits] ?? full;
}

/** Refuses a turn whose own context has eaten the room that the fit left. */
export async function assertRoomToReply(window: number, text: string): Promise<void> {
  const tokens = await overBudget(text, window - conversationRoom(window) / 2);
  if (tokens) throw tooSmall(window, `with this turn's extra context it takes ${tokens} tokens`);
}

const tooSmall = (window: number, cause: string): ProemError =>
  new ProemError(
    "window-too-small",
    `The prompt cannot fit a window of ${window} tokens: ${cause}. Use a larger window, or fewer tools with --tools.`,
  );
