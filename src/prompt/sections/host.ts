import { lines, sentences } from "../../text/join.js";
import { word } from "../../text/quote.js";
import { anyOf, dynamicSection, stableSection } from "../section.js";

export const control = stableSection({
  id: "control",
  title: ({ host }) => `${host.name} Control`,
  render: (facts) =>
    sentences(
      anyOf(facts, "gateway") && "Prefer the `gateway` tool for config and restarts.",
      `Do not invent \`${facts.host.cli}\` commands.`,
    ),
});

export const selfUpdate = stableSection({
  id: "self_update",
  title: ({ host }) => `${host.name} Self-Update`,
  render: (facts) =>
    anyOf(facts, "gateway") &&
    "With `gateway`, inspect a key with `config.schema.lookup`, change part of the config with `config.patch`, and replace all of it with `config.apply`. Use `update.run` only when the user asks for an update.",
});

export const modelAliases = stableSection({
  id: "model_aliases",
  title: "Model Aliases",
  render: ({ modelAliases }) =>
    modelAliases.length &&
    lines(
      "You may name a model by its alias.",
      ...modelAliases.map(({ alias, model }) => `- ${word(alias)}: ${word(model)}`),
    ),
});

export const documentation = stableSection({
  id: "documentation",
  title: "Documentation",
  render(facts) {
    const { name, cli, docsPath, docsUrl, sourcePath, sourceUrl, configPages = [], community, skillHub } = facts.host;
    const [docs, source] = [docsPath ?? docsUrl, sourcePath ?? sourceUrl];
    const pages = configPages.map(word).join(" and ");
    return lines(
      sentences(
        `The docs${docs ? ` at ${word(docs)}` : ""} are the authority on how ${name} works.`,
        "Workspace files and memory notes are not.",
        `Where the docs are silent or stale, say so and check the source${source ? ` at ${word(source)}` : ""}.`,
      ),
      sentences(
        anyOf(facts, "exec")
          ? `Run \`${cli} status\` yourself; ask the user only if you lack access.`
          : `To diagnose a fault, ask the user to run \`${cli} status\`.`,
        anyOf(facts, "gateway")
          ? `For config, use \`config.schema.lookup\` first${pages && `, then ${pages} in the docs`}.`
          : pages && `For config, see ${pages} in the docs.`,
      ),
      sentences(
        community && `The community is at ${word(community)}.`,
        skillHub && `Find more skills at ${word(skillHub)}.`,
      ),
    );
  },
});

export const runtime = dynamicSection({
  id: "runtime",
  title: "Runtime",
  render: ({ host, runtime: { os, node, model, repoRoot }, thinking }) =>
    Object.entries({ host: host.name, os, node, model, repo: repoRoot, thinking })
      .flatMap(([key, value]) => (value ? `${key}=${word(value)}` : []))
      .join(" "),
});

export const reasoning = dynamicSection({
  id: "reasoning",
  title: "Reasoning",
  render: (facts) => `Reasoning visibility is ${facts.reasoning}. The user can change it with /reasoning.`,
});
