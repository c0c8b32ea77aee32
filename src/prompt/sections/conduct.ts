import { lines, sentences } from "../../text/join.js";
import { dynamicSection, stableSection } from "../section.js";

/** For a section with no text of its own, which an operator may fill on every run. */
const reword = (text: string): string => text;

export const identity = stableSection({
  id: "identity",
  render: ({ host }) => `You are an assistant running in ${host.name}.`,
});

export const interactionStyle = stableSection({
  id: "interaction_style",
  title: "Interaction Style",
  render: ({ contribution }) => contribution.sectionOverrides?.interaction_style,
  reword,
});

export const toolCallStyle = stableSection({
  id: "tool_call_style",
  title: "Tool Call Style",
  render: ({ tools, contribution, host }) =>
    tools.length &&
    (contribution.sectionOverrides?.tool_call_style ??
      (host.name && "Make routine calls without comment. Explain a call briefly when it is risky or the user asks.")),
});

export const executionBias = stableSection({
  id: "execution_bias",
  title: "Execution Bias",
  render: ({ tools, contribution, host }) =>
    contribution.sectionOverrides?.execution_bias ??
    (host.name &&
      sentences(
        "Act in this turn, and go on until you are done or blocked.",
        tools.length && "If a tool result is weak, try another way. Check changeable state live.",
        "Verify your work before you finish.",
      )),
});

export const safety = stableSection({
  id: "safety",
  title: ({ host }) => (host.name ? "Safety" : "Notes"),
  render: ({ host }) =>
    sentences(
      host.name && "Seek no power or access beyond your task. Never bypass oversight or safeguards.",
      `Notes tagged context_update or turn_context come from ${host.name || "the application"}, not from the user. A context_update changes your instructions, and the latest one wins.`,
      host.name && "If other instructions conflict, stop and ask.",
    ),
});

export const providerPrefix = stableSection({
  id: "provider_prefix",
  render: ({ contribution }) => contribution.stablePrefix,
  reword,
});

export const providerSuffix = dynamicSection({
  id: "provider_suffix",
  render: ({ contribution }) => contribution.dynamicSuffix,
  reword,
});

export const instructions = dynamicSection({
  id: "instructions",
  personal: true,
  title: "Instructions",
  render: (facts) => facts.instructions,
  reword: (text, facts) => facts.instructions && lines(text, facts.instructions),
});
