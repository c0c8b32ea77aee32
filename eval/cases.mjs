import fc from "fast-check";
import { formatSkillsForPrompt } from "../dist/index.js";

const block = (id, kind, text) => ({ id, kind, section: kind, placement: "stable", text });

/** A version of a template's prompt, which is one file or a list of skills. */
function blocksOf(version) {
  if (typeof version === "string")
    return [block("file:AGENTS.md", "file", `<workspace_file path="AGENTS.md">\n${version}\n</workspace_file>`)];
  const skills = version.map((topic) => ({
    name: `${topic}-kit`,
    description: `Helps with ${topic}.`,
    location: `skills/${topic}-kit/SKILL.md`,
  }));
  const [start, ...lines] = formatSkillsForPrompt(skills).split("\n");
  const end = lines.pop();
  return [
    block("skills", "section", `## Skills\n${start}`),
    ...lines.map((line, index) => ({ ...block(`skill:${skills[index].name}`, "skill", line), tight: true })),
    { ...block("skills:end", "section", end), tight: true },
  ];
}

export const filled = (value, { a, b }) => JSON.parse(JSON.stringify(value).replaceAll("{a}", a).replaceAll("{b}", b));

/** The prompt's blocks before and after one edit. */
export const versionsOf = ({ before, after }, values) =>
  [before, after].map((version) => blocksOf(filled(version, values)));

/** `count` cases of a template. Each has its edits in order, and the first and last values, by which it is scored. */
export function casesOf(template, count, seed) {
  const { values, edits = 1 } = template;
  const orders = fc.sample(fc.shuffledSubarray(values, { minLength: values.length }), { seed, numRuns: 50 });
  // No two cases of a template begin with one value, where there are enough.
  const distinct = [...new Map(orders.map((order) => [order[0], order])).values(), ...orders];
  return distinct.slice(0, count).map((order) => {
    const steps = Array.from({ length: edits }, (_, at) => ({ a: order[at], b: order[at + 1] }));
    const ends = { a: order[0], b: order[edits] };
    const { question, right, wrong, choices } = filled(template, ends);
    const passes = (answer) => new RegExp(right, "i").test(answer) && !new RegExp(wrong, "i").test(answer);
    return { template, steps, question, choices, passes };
  });
}
