import type { Agent, ContextReport, Rendered, SkillRow, ToolSpec, TurnFacts } from "../index.js";
import type { ToolSource } from "../net/mcp.js";
import type { Notice } from "../text/notice.js";

/** A client has file and shell tools of its own, so by default it gets only what it cannot have otherwise. */
const USUAL_TOOLS = ["session_status", "memory_search", "memory_get", "skill_search"];

export interface McpOptions {
  facts: TurnFacts;
  formatContext(report: ContextReport): string;
  onNotice(notice: Notice): void;
}

interface Document {
  name: string;
  uri: string;
  description: string;
  text(): Promise<string>;
}

const SKILL_GET = "skill_get";

/** What one audience may have over MCP, from the files and the config as they are at each request. */
export class McpService implements ToolSource {
  readonly #agent: Agent;
  readonly #options: McpOptions;

  constructor(agent: Agent, options: McpOptions) {
    this.#agent = agent;
    this.#options = options;
  }

  /** The tools that policy allows, and the facts of a prompt that speaks of them. */
  async #offer(): Promise<{ tools: ToolSpec[]; facts: TurnFacts }> {
    const { facts } = this.#options;
    const tools = await this.#agent.listTools({ ...facts, tools: [...(facts.tools ?? USUAL_TOOLS), SKILL_GET] });
    const names = tools.map(({ name }) => name).filter((name) => name !== SKILL_GET);
    return { tools, facts: { ...facts, harness: "embedded", tools: facts.tools ?? names } };
  }

  async render(): Promise<Rendered> {
    const rendered = await this.#agent.render((await this.#offer()).facts);
    rendered.notices.forEach(this.#options.onNotice);
    return rendered;
  }

  /** The skills that `skill_get` can load. */
  async skills(): Promise<SkillRow[]> {
    const { tools, facts } = await this.#offer();
    if (!tools.some(({ name }) => name === SKILL_GET)) return [];
    return (await this.#agent.skills(facts)).skills.filter(
      ({ status }) => status === "listed" || status === "searchable",
    );
  }

  /** The texts that come whole, unlike a tool's bounded result. */
  async documents(): Promise<Document[]> {
    const { text, audience } = await this.render();
    const prompt = {
      name: "system_prompt",
      uri: "proem://prompt",
      description: "The agent's system prompt: its persona, rules, files and skills.",
      text: async () => text,
    };
    const report = {
      name: "context_report",
      uri: "proem://context",
      description: "Where the prompt's tokens go.",
      text: async () => this.#options.formatContext(await this.#agent.context((await this.#offer()).facts)),
    };
    // The report names the private files and gives their sizes.
    return audience === "owner" ? [prompt, report] : [prompt];
  }

  async list(): Promise<ToolSpec[]> {
    const documents = (await this.documents()).map((one) => ({
      ...one,
      parameters: { type: "object", properties: {} },
    }));
    return [...documents, ...(await this.#offer()).tools];
  }

  async call(...[{ name, input }, signal]: Parameters<ToolSource["call"]>): ReturnType<ToolSource["call"]> {
    const document = (await this.documents()).find((one) => one.name === name);
    if (document) return { text: await document.text(), failed: false };
    const { tools, facts } = await this.#offer();
    return this.#agent.callTool({ name, input }, { ...facts, tools: tools.map((tool) => tool.name), signal });
  }
}
