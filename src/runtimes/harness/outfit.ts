import { toolSettings } from "../../config/agents.js";
import { modelRefs, resolveModel } from "../../models/resolve.js";
import { type Block, toPrompt } from "../../prompt/blocks.js";
import type { PromptInputs } from "../../prompt/build.js";
import { listSome, type Notice } from "../../text/notice.js";
import { readerOf } from "../../workspace/audiences.js";
import type { Assembly } from "../facade.js";
import { toolRefusal } from "../gather.js";
import { assembleInSession } from "../plan.js";
import type { Backend, Scene } from "./backend.js";

const VENDORS = ["openai", "openai-codex", "anthropic", "claude-cli", "google", "google-gemini-cli"];
/** Stands for the model where the harness chooses it. A sub-agent inherits this name. */
const OWN_CHOICE = "default";
/** What a harness's own tools can do, by the names that tool policy uses. */
const POWERS = ["read", "write", "edit", "exec"];
const FURTHER_POWERS = ["apply_patch", "web_search", "web_fetch"];
/** Sections that hold a caller's words, which are never reworded. */
const VERBATIM = new Set(["instructions", "group_context"]);

/** The prompt and tools of a turn, as one harness gets them. */
export interface Outfit {
  /** Its `toolSpecs` go by the harness's names, and its `tools` by Proem's. */
  assembly: Assembly;
  /** Absent where the harness chooses. */
  model?: string;
  /** Whether the harness keeps its own tools. */
  ownTools: boolean;
}

/** The model to ask for. The agent's default may belong to a provider that this harness cannot reach. */
export function modelFor({ setup, facts }: Scene, backend: Backend, notices: Notice[]): string | undefined {
  const { name, title, providers } = backend;
  const [asked, usual] = [facts.model, modelRefs(setup.settings.model)[0]].map((ref) =>
    ref ? resolveModel(setup, ref).settings : undefined,
  );
  if (asked && asked.id !== OWN_CHOICE) {
    if (providers.includes(asked.provider) || !VENDORS.includes(asked.provider)) return asked.id;
    notices.push({
      level: "warning",
      code: "model-ignored",
      message: `${title} cannot run ${asked.provider}/${asked.id}, so that choice is ignored.`,
      fix: `Name a model from ${providers[0]}.`,
    });
  }
  return setup.config.harnesses?.[name]?.model ?? (usual && providers.includes(usual.provider) ? usual.id : undefined);
}

/** A harness's own tools escape Proem's rules, so they stay on only for the owner, and only where no rule is set. */
function keepsOwnTools({ setup, facts }: Scene, { name }: Backend, ref: string, inputs: PromptInputs): boolean {
  const { tools = [], sandbox } = inputs;
  const { config, settings } = setup;
  const { exec = {}, fs } = toolSettings(config, settings);
  const refusal = toolRefusal(setup, facts, resolveModel(setup, ref));
  const ruled = [exec.mode, exec.security, exec.ask, exec.allowlist, exec.safeBins, fs?.workspaceOnly].some(Boolean);
  // Only Proem's `exec` hands a skill its variables.
  const skillVariables = Object.values(config.skills?.entries ?? {}).some(({ env, apiKey }) => env || apiKey);
  return (
    config.harnesses?.[name]?.ownTools !== false &&
    readerOf(facts) === "owner" &&
    !(facts.tools || sandbox || ruled || skillVariables) &&
    POWERS.every((tool) => tools.includes(tool)) &&
    !FURTHER_POWERS.some(refusal)
  );
}

/** Assembles the prompt so that it names only tools that the model has there, by the names that they have there. */
export async function outfitFor(
  scene: Scene,
  backend: Backend,
  model: string | undefined,
  adjust = (inputs: PromptInputs): PromptInputs => inputs,
): Promise<Outfit> {
  const { core, state, facts, message, portable = (inputs) => inputs } = scene;
  const ref = `${backend.providers[0]}/${model ?? OWN_CHOICE}`;
  const offered = (inputs: PromptInputs): string[] => {
    const replaced = keepsOwnTools(scene, backend, ref, inputs) ? backend.standsInFor : [];
    return (inputs.tools ?? []).filter((name) => !replaced.includes(name));
  };
  const assembly = await assembleInSession(
    core,
    state,
    { ...facts, model: ref },
    {
      message,
      adjust: (inputs) =>
        portable(
          adjust({
            ...inputs,
            tools: offered(inputs),
            runtime: { ...inputs.runtime, model: model && inputs.runtime?.model },
          }),
        ),
    },
  );
  const names = offered(assembly.inputs);
  const renamed = (block: Block): Block =>
    block.kind !== "section" || VERBATIM.has(block.id)
      ? block
      : {
          ...block,
          text: block.text.replace(/`(\w+)(?=`| list`)/g, (all, name) =>
            names.includes(name) ? `\`${backend.toolName(name)}` : all,
          ),
        };
  const toolSpecs = assembly.toolSpecs
    .filter(({ name }) => names.includes(name))
    .map((spec) => ({ ...spec, name: backend.toolName(spec.name) }));

  const ownTools = keepsOwnTools(scene, backend, ref, assembly.inputs);
  const notices = [...assembly.notices, ...(ownTools ? ownToolNotices(backend, assembly) : [])];
  return { model, ownTools, assembly: { ...assembly, ...toPrompt(assembly.blocks.map(renamed)), toolSpecs, notices } };
}

function ownToolNotices({ name, title }: Backend, { barred }: Assembly): Notice[] {
  const unenforced = [...POWERS, ...FURTHER_POWERS].filter(barred);
  return [
    {
      level: unenforced.length ? "warning" : "info",
      code: "harness-tools",
      message: unenforced.length
        ? `A plugin bars ${listSome(unenforced)} on this turn, which does not bind ${title}'s own tools.`
        : `${title}'s own tools are on. Its settings govern them, and Proem's do not.`,
      fix: `Set harnesses.${name}.ownTools to false to use Proem's tools alone.`,
    },
  ];
}
