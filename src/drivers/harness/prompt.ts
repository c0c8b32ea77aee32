import type { Assembly, Toolset } from "../../assemble/assemble.js";
import { toolSettings } from "../../config/agents.js";
import type { Setup } from "../../config/setup.js";
import { type Block, toPrompt } from "../../ledger/blocks.js";
import { modelRefs, resolveModel } from "../../models/resolve.js";
import type { PromptInputs } from "../../prompt/build.js";
import { listSome, type Notice } from "../../text/notice.js";
import { toolRefusal } from "../../tools/policy.js";
import { assembleTurn } from "../../turn/plan.js";
import type { TurnInput } from "../../turn/turn.js";
import { readerOf } from "../../workspace/audiences.js";
import type { Harness } from "./harness.js";

const VENDORS = ["openai", "openai-codex", "anthropic", "claude-cli", "google", "google-gemini-cli"];
/** Stands for the model where the harness chooses it. A sub-agent inherits this name. */
const OWN_CHOICE = "default";
/** What a harness's own tools can do, by the names that tool policy uses. */
const POWERS = ["read", "write", "edit", "exec"];
const FURTHER_POWERS = ["apply_patch", "web_search", "web_fetch"];
/** Sections that hold a caller's words, which are never reworded. */
const VERBATIM = new Set(["instructions", "group_context"]);

/** The prompt and tools of a turn, as one harness gets them. */
export interface HarnessPrompt {
  /** Its tools' `specs` go by the harness's names, and its `tools` by Proem's. */
  assembly: Assembly;
  /** Absent where the harness chooses. */
  model?: string;
  /** Whether the harness keeps its own tools. */
  nativeTools: boolean;
}

/** A harness takes names of its own for models, but cannot run another vendor's. */
export function modelRefusal(setup: Setup, { title, providers }: Harness, ref?: string): Notice | undefined {
  if (!ref) return undefined;
  const { provider, id, sdk } = resolveModel(setup, ref).settings;
  if (!sdk && (id === OWN_CHOICE || providers.includes(provider) || !VENDORS.includes(provider))) return undefined;
  const message = `${title} cannot run ${provider}/${id}, so that choice is ignored.`;
  return { level: "warning", code: "model-ignored", message, fix: `Name a model from ${providers[0]}.` };
}

/** The model to ask for. The agent's default may belong to a provider that this harness cannot reach. */
export function modelFor({ sources: { setup }, facts }: TurnInput, harness: Harness): string | undefined {
  const [asked, usual] = [facts.model, modelRefs(setup.settings.model)[0]].map((ref) =>
    ref ? resolveModel(setup, ref).settings : undefined,
  );
  if (asked && asked.id !== OWN_CHOICE && !modelRefusal(setup, harness, facts.model)) return asked.id;
  const configured = setup.config.harnesses?.[harness.name]?.model;
  return configured ?? (usual && harness.providers.includes(usual.provider) ? usual.id : undefined);
}

/** A harness's own tools escape Proem's rules, so they stay on only for the owner, and only where no rule is set. */
function keepsNativeTools(
  { sources: { setup }, facts }: TurnInput,
  { name }: Harness,
  ref: string,
  inputs: PromptInputs,
): boolean {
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
export async function harnessPrompt(
  turn: TurnInput,
  harness: Harness,
  model: string | undefined,
  adjust = (inputs: PromptInputs): PromptInputs => inputs,
): Promise<HarnessPrompt> {
  const ref = `${harness.providers[0]}/${model ?? OWN_CHOICE}`;
  const offered = (inputs: PromptInputs): string[] => {
    const replaced = keepsNativeTools(turn, harness, ref, inputs) ? harness.standsInFor : [];
    return (inputs.tools ?? []).filter((name) => !replaced.includes(name));
  };
  const assembly = await assembleTurn(
    { ...turn, facts: { ...turn.facts, model: ref } },
    {
      adjust: (inputs) =>
        adjust({
          ...inputs,
          tools: offered(inputs),
          runtime: { ...inputs.runtime, model: model && inputs.runtime?.model },
        }),
    },
  );
  const names = offered(assembly.inputs);
  const renamed = (block: Block): Block =>
    block.kind !== "section" || VERBATIM.has(block.id)
      ? block
      : {
          ...block,
          text: block.text.replace(/`(\w+)(?=`| list`)/g, (all, name) =>
            names.includes(name) ? `\`${harness.toolName(name)}` : all,
          ),
        };
  const specs = assembly.toolset.specs
    .filter(({ name }) => names.includes(name))
    .map((spec) => ({ ...spec, name: harness.toolName(spec.name) }));

  const nativeTools = keepsNativeTools(turn, harness, ref, assembly.inputs);
  // A harness keeps within its model's window by itself.
  assembly.report.notices = assembly.report.notices.filter((notice) => !assembly.model?.notices.includes(notice));
  if (nativeTools) assembly.report.notices.push(nativeToolsNotice(harness, assembly.toolset));
  const refusal = modelRefusal(turn.sources.setup, harness, turn.facts.model);
  if (refusal) assembly.report.notices.push(refusal);
  const prompt = toPrompt(assembly.prompt.blocks.map(renamed));
  return { model, nativeTools, assembly: { ...assembly, prompt, toolset: { ...assembly.toolset, specs } } };
}

function nativeToolsNotice({ name, title }: Harness, { barred }: Toolset): Notice {
  const unenforced = [...POWERS, ...FURTHER_POWERS].filter(barred);
  return {
    level: unenforced.length ? "warning" : "info",
    code: "harness-tools",
    message: unenforced.length
      ? `A plugin bars ${listSome(unenforced)} on this turn, which does not bind ${title}'s own tools.`
      : `${title}'s own tools are on. Its settings govern them, and Proem's do not.`,
    fix: `Set harnesses.${name}.ownTools to false to use Proem's tools alone.`,
  };
}
