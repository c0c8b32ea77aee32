// The words that the terminal's reports, the context map and exports share.

/** In the order in which a request holds them. */
export const GROUPS = {
  tools: "Tool schemas",
  sections: "Built-in sections",
  skills: "Skills list",
  files: "Workspace files",
  updates: "Updates",
  history: "History",
  turn: "This turn",
} as const;

export type Group = keyof typeof GROUPS;

export const runByNote = (runBy: string): string =>
  `The requests are built by ${runBy}, so only what Proem gives it is counted.`;

export const tokenizerNote = (estimate: boolean): string =>
  estimate
    ? "Tokens are estimates, counted with OpenAI's o200k tokenizer."
    : "Tokens are counted with o200k, the model's own tokenizer.";

export const formatLayers = (layers: readonly { name: string; text: string }[]): string =>
  layers.map(({ name, text }) => `===== ${name} =====\n${text}`).join("\n\n");
