import { messageOf, type Notice } from "../../text/notice.js";
import type { Program } from "../harness/program.js";
import type { AppServer } from "./rpc.js";

type Carrier = "collaboration" | "additionalContext";

/** The keys of the user's Codex config that Proem must build on. */
interface CodexConfig {
  model?: string | null;
  model_reasoning_effort?: string | null;
  developer_instructions?: string | null;
  project_doc_max_bytes?: number | null;
  include_collaboration_mode_instructions?: boolean | null;
  agents?: { enabled?: boolean | null } | null;
  mcp_servers?: Record<string, unknown> | null;
}

/** What Codex says about itself before a turn. */
export interface CodexSettings {
  model?: string;
  /** How turn-scoped instructions reach this model. */
  carrier: Carrier;
  config: CodexConfig;
  skills: { name: string; path: string; enabled: boolean }[];
  notices: Notice[];
}

interface ModelList {
  models: { slug: string; model_messages?: { collaboration_modes?: unknown } | null }[];
}

/** A model whose entry brings collaboration text of its own never gets the client's. Codex matches slugs by prefix. */
function carrierIn({ models }: ModelList, model: string): Carrier {
  const names = [model, model.replace(/^[^/]*\//, "")];
  const [entry] = models
    .filter(({ slug }) => names.some((name) => name.startsWith(slug)))
    .sort((a, b) => b.slug.length - a.slug.length);
  return entry?.model_messages?.collaboration_modes ? "additionalContext" : "collaboration";
}

export async function askCodexSettings(
  server: AppServer,
  program: Program,
  { model: asked, cwd, signal }: { model?: string; cwd: string; signal?: AbortSignal },
): Promise<CodexSettings> {
  await server.initialize();
  const { config } = await server.call<{ config: CodexConfig }>("config/read", { cwd });
  const found = await server.call<{ data: Pick<CodexSettings, "skills">[] }>("skills/list", { cwds: [cwd] });
  const usual = async (): Promise<string | undefined> => {
    const { data } = await server.call<{ data: { model: string; isDefault: boolean }[] }>("model/list", {});
    return data.find(({ isDefault }) => isDefault)?.model;
  };
  const model = asked ?? config.model ?? (await usual());
  const skills = found.data.flatMap((folder) => folder.skills);
  // Every model takes additional context, so it is the carrier wherever there is doubt.
  const codex: CodexSettings = { model, carrier: "additionalContext", config, skills, notices: [] };
  if (!model || config.include_collaboration_mode_instructions === false) return codex;
  try {
    const catalogue = await program.query(["debug", "models"], signal);
    return { ...codex, carrier: carrierIn(JSON.parse(catalogue), model) };
  } catch (error) {
    const message = `Codex's model catalogue could not be read, so the persona goes as additional context. ${messageOf(error)}`;
    return { ...codex, notices: [{ level: "info", code: "no-catalogue", message }] };
  }
}

/** What a Codex with default settings would say, for a snapshot or where Codex is not installed. */
export const assumedSettings = (model: string | undefined): CodexSettings => ({
  model,
  carrier: model?.startsWith("gpt-5") ? "collaboration" : "additionalContext",
  config: {},
  skills: [],
  notices: [],
});
