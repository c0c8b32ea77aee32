import { dirname, join } from "node:path";
import { type Agent, coreOf } from "../agent/agent.js";
import { isInside } from "../disk/paths.js";
import type { ContextReport } from "../inspect/context.js";
import { type Assembly, assemble } from "../runtimes/facade.js";
import { toolRefusal } from "../runtimes/gather.js";
import type { ToolSource } from "../runtimes/harness/mcp-tools.js";
import type { TurnFacts } from "../runtimes/options.js";
import { openTurn } from "../runtimes/run.js";
import { defaultSessionKey, resolveSpeaker } from "../runtimes/speaker.js";
import { runToolCall } from "../runtimes/tool-runner.js";
import type { ToolSpec } from "../session/record.js";
import type { OpenSession } from "../session/sessions.js";
import type { Notice } from "../text/notice.js";
import { read } from "../tools/read.js";
import { param, type Tool } from "../tools/tool.js";

/** A client has file and shell tools of its own, so by default it gets only what it cannot have otherwise. */
const USUAL_TOOLS = ["session_status", "memory_search", "memory_get", "skill_search"];

export interface McpOptions {
  facts: TurnFacts;
  formatContext(report: ContextReport): string;
  onNotice(notice: Notice): void;
}

const skillGet: Tool<{ name: string; file?: string; offset?: number }> = {
  name: "skill_get",
  description: "Load a skill's SKILL.md by the skill's name, or another file in its folder. offset is the first line.",
  parameters: param.object({ name: param.string(), file: param.string(), offset: param.number() }, "name"),
  run({ name, file, offset }, context) {
    const { skill } = context.skills.eligible.find((one) => one.skill.name === name) ?? {};
    if (!skill) throw new Error(`There is no skill "${name}".`);
    const path = file ? join(dirname(skill.path), file) : skill.path;
    if (!isInside(path, dirname(skill.path))) throw new Error(`${file} is outside the skill's folder.`);
    return read.run({ path, offset }, context);
  },
};

export const mayReadSkills = ({ refusal }: Assembly): boolean => !refusal(read.name);

interface Document {
  name: string;
  uri: string;
  description: string;
  text(): Promise<string>;
}

/** What one audience may have over MCP, from the files and the config as they are at each request. */
export class McpService implements ToolSource {
  readonly #agent: Agent;
  readonly #options: McpOptions;
  readonly #anonymous = crypto.randomUUID();

  constructor(agent: Agent, options: McpOptions) {
    this.#agent = agent;
    this.#options = options;
  }

  async #facts(): Promise<TurnFacts> {
    const core = coreOf(this.#agent);
    const [{ setup }, { session }] = [await core.sources(), this.#options.facts];
    const stored = session ? await (await core.sessions()).read(session) : undefined;
    const facts = resolveSpeaker(setup.config, this.#options.facts, stored?.values);
    const refusal = toolRefusal(setup, facts);
    return { ...facts, tools: facts.tools ?? USUAL_TOOLS.filter((name) => !refusal(name)) };
  }

  async assemble(): Promise<Assembly> {
    const assembly = await assemble(coreOf(this.#agent), await this.#facts());
    assembly.notices.forEach(this.#options.onNotice);
    return assembly;
  }

  /** The texts that come whole, unlike a tool's bounded result. */
  documents(assembly: Assembly): Document[] {
    const prompt = {
      name: "system_prompt",
      uri: "proem://prompt",
      description: "The agent's system prompt: its persona, rules, files and skills.",
      text: async () => assembly.text,
    };
    const report = {
      name: "context_report",
      uri: "proem://context",
      description: "Where the prompt's tokens go.",
      text: async () => this.#options.formatContext(await this.#agent.context(await this.#facts())),
    };
    // The report names the private files and gives their sizes.
    return assembly.reader === "owner" ? [prompt, report] : [prompt];
  }

  async list(): Promise<ToolSpec[]> {
    const assembly = await this.assemble();
    const documents = this.documents(assembly).map((one) => ({ ...one, parameters: param.object({}) }));
    return [...documents, ...assembly.tools, ...(mayReadSkills(assembly) ? [skillGet] : [])];
  }

  async call(...[call, signal]: Parameters<ToolSource["call"]>): ReturnType<ToolSource["call"]> {
    const core = coreOf(this.#agent);
    const [assembly, facts] = [await this.assemble(), await this.#facts()];
    const document = this.documents(assembly).find(({ name }) => name === call.name);
    if (document) return { text: await document.text(), failed: false };

    // A session of its own, since the turn that started this server may hold the lock of the usual one.
    const key = facts.session ?? `mcp:${defaultSessionKey(facts) ?? this.#anonymous}`;
    const run = async (session: OpenSession): ReturnType<ToolSource["call"]> => {
      const turn = await openTurn(core, session, { ...facts, session: key, signal });
      if (call.name !== skillGet.name || !mayReadSkills(assembly)) return runToolCall(turn, assembly, call);
      // Tool policy knows this tool as `read`, which is all that it does.
      const tools = [{ ...skillGet, name: read.name }];
      return runToolCall(turn, { ...assembly, tools }, { ...call, name: read.name });
    };
    return (await core.sessions()).open(key, run, signal);
  }
}
