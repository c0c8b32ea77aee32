// npm run eval -- --model PROVIDER/ID [--config FILE] [--set tuning] [--ways A,B] [--count N]
//   [--choose] [--duties] [--answers FILE] [--show]
import { parseArgs } from "node:util";
import { layoutOf } from "../dist/ledger.js";
import { casesOf } from "./cases.mjs";
import { tryDuties } from "./duties.mjs";
import { openModel } from "./model.mjs";
import { TEMPLATES } from "./templates.mjs";
import { CEILING, FLOOR, WAYS } from "./ways.mjs";

/** Wilson's 95% interval for a share. */
function interval(passed, count) {
  const z = 1.96;
  const spread = z * Math.sqrt((passed * (count - passed)) / count + z ** 2 / 4);
  return [-spread, spread].map((side) => Math.round((100 * (passed + z ** 2 / 2 + side)) / (count + z ** 2)));
}

const total = (rows, column) => rows.reduce((sum, row) => sum + row[column], 0);

const line = (...cells) => console.log(`| ${cells.join(" | ")} |`);

async function reportDuties(ask, set, show) {
  const rows = new Map();
  for await (const { duty, message, answer, passes } of tryDuties(ask, set)) {
    if (show) console.error(`  ${message} ${passes ? "right" : "wrong"} ${JSON.stringify(answer)}`);
    const [cases = 0, right = 0] = rows.get(duty) ?? [];
    rows.set(duty, [cases + 1, right + Number(passes)]);
  }
  line("Duty", "Cases", "Right");
  line("---", "---:", "---:");
  for (const [duty, row] of rows) line(duty, ...row);
}

async function evaluate({ set, ways: names, count, seed, show, choose, duties, ...options }) {
  const ways = names.split(",");
  if (!options.model) throw new Error("Name a model, as in --model anthropic/claude-sonnet-5-6.");
  if (!TEMPLATES[set]) throw new Error("--set is tuning or report.");
  if (!ways.every((way) => WAYS[way])) throw new Error(`--ways takes: ${Object.keys(WAYS).join(", ")}.`);
  if (![count, seed].every((text) => /^[1-9]\d*$/.test(text)))
    throw new Error("--count and --seed take a whole number.");
  const { ask, noteRole } = await openModel(options);
  if (duties) return reportDuties(ask, set, show);
  line("Change", "Cases", "Right when rebuilt", "And wrong with no note", ...ways);
  line("---", ...Array(3 + ways.length).fill("---:"));

  const rows = [];
  for (const template of TEMPLATES[set]) {
    const row = Array(3 + ways.length).fill(0);
    for (const one of casesOf(template, Number(count), Number(seed))) {
      async function passes(name, way) {
        const answer = await ask(layoutOf(way(one, { noteRole, set })), choose && one.choices);
        if (show) console.error(`  ${name}: ${one.passes(answer) ? "right" : "wrong"} ${JSON.stringify(answer)}`);
        return one.passes(answer);
      }
      row[0]++;
      if (!(await passes("rebuilt", CEILING))) continue;
      row[1]++;
      if (await passes("no note", FLOOR)) continue;
      row[2]++;
      for (const [index, way] of ways.entries()) row[3 + index] += Number(await passes(way, WAYS[way]));
    }
    rows.push(row);
    line(template.kind, ...row);
  }
  const counted = total(rows, 2);
  const share = (passed) =>
    counted
      ? `${passed}: ${Math.round((100 * passed) / counted)}% (${interval(passed, counted).join(" to ")})`
      : "none";
  line("All", total(rows, 0), total(rows, 1), counted, ...ways.map((_, index) => share(total(rows, 3 + index))));
}

try {
  const text = (value) => ({ type: "string", default: value });
  const options = {
    model: text(),
    config: text(),
    answers: text(),
    set: text("report"),
    ways: text("0.1.0,current"),
    count: text("6"),
    seed: text("1"),
    show: { type: "boolean" },
    choose: { type: "boolean" },
    duties: { type: "boolean" },
  };
  await evaluate(parseArgs({ options }).values);
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
