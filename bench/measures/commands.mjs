import { configFor, startSubject } from "../subjects.mjs";
import { BIN, cleanEnv, folder, mapValues, median, node, printTable, sample, startModel, timed } from "../support.mjs";
import { generateWorkspace } from "../workspace.mjs";

const SIZES = { Usual: {}, "Ten times": { scale: 10 }, "Usual, Japanese": { language: "ja" } };

const FIRST_RUN = "proem, the first run after installing";
const COMMANDS = ["render", "context list", "doctor", "skills search invoices", "sessions list"];

/** A table with a column for each size, from a function that gives each row's samples. */
export async function bySize(title, measure) {
  const rows = {};
  for (const [size, options] of Object.entries(SIZES)) {
    const model = await startModel();
    const samples = await measure({ model, workspace: generateWorkspace(options), env: cleanEnv() });
    for (const [name, value] of Object.entries(mapValues(samples, median)))
      rows[name] = { ...rows[name], [size]: value };
    model.close();
  }
  printTable(title, rows);
}

export async function commands(subjects) {
  await bySize("Command start to model request, ms", ({ model, workspace }) => {
    const toRequest = (name) => {
      const known = name === FIRST_RUN ? undefined : startSubject(name, { model, workspace });
      return async () => {
        // Proem keeps compiled code in the cache folder, so a new one makes it a first run.
        const subject = known ?? startSubject("proem", { model, workspace, env: { XDG_CACHE_HOME: folder() } });
        const start = performance.now();
        await subject.turn({ message: "Hello" });
        return model.requests.at(-1).at - start;
      };
    };
    return sample(Object.fromEntries([...subjects, FIRST_RUN].map((name) => [name, toRequest(name)])), 7);
  });

  await bySize("Whole command, ms", (setup) => {
    configFor(setup);
    // Doctor exits 1 on the large workspace, whose files are cut.
    const run = (args) => () =>
      timed(() => node(args, { env: setup.env }).catch((error) => (error.stdout ? error : Promise.reject(error))));
    const measures = COMMANDS.map((command) => [`proem ${command}`, run([BIN, ...command.split(" ")])]);
    return sample({ "An empty Node process": run(["-e", ""]), ...Object.fromEntries(measures) }, 9);
  });
}
