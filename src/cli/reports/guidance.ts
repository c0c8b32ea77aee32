import type { ContextReport } from "../../index.js";
import { rhythmText, savingText } from "../../text/advice.js";
import { lines, paragraphs } from "../../text/join.js";
import { table, timeText, wrap } from "./layout.js";

export function formatGuidance({ advice = [], rhythm, misses = [] }: Partial<ContextReport>): string {
  const tips = advice.map((one, index) =>
    lines(wrap(`${savingText(one)}. ${one.message}`, `  ${index + 1}. `), wrap(one.fix, "     ")),
  );
  const rows = misses.map(({ turn, at, cause }) => [`turn ${turn}`, timeText(at), cause]);
  return paragraphs(
    rows.length && `Latest cache misses (UTC)\n${table("ll", rows)}`,
    rhythm && tips.length && lines("To pay less", ...tips, wrap(rhythmText(rhythm), "  ")),
  );
}
