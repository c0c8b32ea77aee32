import { assemble } from "../assemble/assemble.js";
import type { ToolSpec } from "../ledger/types.js";
import type { CheckedPart } from "../session/attachments.js";
import type { TurnFacts } from "../session/facts.js";
import { resolveSpeaker } from "../session/speaker.js";
import { resultOutput } from "../session/transcript.js";
import type { Untyped } from "../tools/tool.js";
import { callToolAlone } from "../turn/call-tool.js";
import type { Runtime } from "../turn/turn.js";

/** A tool for a loop of your own. The AI SDK takes it as it is, and `parameters` is its plain JSON Schema. */
export interface LoopTool extends ToolSpec {
  /** A Standard Schema. */
  inputSchema: {
    "~standard": {
      version: 1;
      vendor: string;
      validate(value: unknown): { value: Untyped };
      jsonSchema: Record<"input" | "output", () => Record<string, unknown>>;
    };
  };
  /** Takes the arguments as an object or as JSON. A failure is a result too, which says what went wrong. */
  execute(input: Untyped, options?: { abortSignal?: AbortSignal }): Promise<string | CheckedPart[]>;
  toModelOutput(result: { output: Untyped }): Untyped;
}

/** The tools for skills and memory, and the host's, bound to whoever the facts say is speaking. */
export async function loopTools(runtime: Runtime, given: TurnFacts): Promise<Record<string, LoopTool>> {
  const sources = await runtime.sources.current();
  const state = given.session ? await (await runtime.sessions()).read(given.session) : undefined;
  const facts = resolveSpeaker(sources.setup.config, given, state);
  const { specs } = (await assemble(sources, facts, { productTools: true })).toolset;
  const tools = specs.map((spec): [string, LoopTool] => {
    // The AI SDK changes the schema that it is given.
    const schema = (): Record<string, unknown> => structuredClone(spec.parameters);
    const standard = { version: 1, vendor: "proem", validate: (value: unknown) => ({ value }) } as const;
    const tool: LoopTool = {
      ...spec,
      inputSchema: { "~standard": { ...standard, jsonSchema: { input: schema, output: schema } } },
      async execute(input, { abortSignal: signal } = {}) {
        const call = { name: spec.name, input };
        const { text, files } = await callToolAlone(runtime, call, { ...facts, tools: [spec.name], signal });
        return files ? [{ type: "text", text }, ...files] : text;
      },
      toModelOutput: ({ output }) =>
        typeof output === "string" ? resultOutput(output) : resultOutput(output[0].text, output.slice(1)),
    };
    return [spec.name, tool];
  });
  return Object.fromEntries(tools);
}
