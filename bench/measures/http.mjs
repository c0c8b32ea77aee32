import { startServer, TOKEN } from "../subjects.mjs";
import { cleanEnv, median, peakMemory, printTable, sample, startModel } from "../support.mjs";
import { generateWorkspace } from "../workspace.mjs";
import { bySize } from "./commands.mjs";

const SESSIONS = 200;
const LONG_SESSION = 1000;

/** The time from sending a turn to the model getting its request. */
async function turn(name, { url }, model, session) {
  const start = performance.now();
  const response = await fetch(`${url}/v1/chat/completions`, {
    method: "POST",
    headers: { authorization: `Bearer ${TOKEN}`, "content-type": "application/json", "x-proem-session": session },
    body: JSON.stringify({
      model: name === "proem" ? "main" : name,
      // OpenClaw keeps a session for each `user`.
      user: name === "proem" ? undefined : session,
      messages: [{ role: "user", content: "What comes next?" }],
    }),
  });
  const text = await response.text();
  if (!response.ok) throw new Error(`${name} answered ${response.status}: ${text}`);
  return model.requests.at(-1).at - start;
}

async function withServer(work) {
  const model = await startModel();
  const server = await startServer("proem", { model, workspace: generateWorkspace({ notes: 0 }), env: cleanEnv() });
  await work(server, model);
  server.stop();
  model.close();
}

export async function http(subjects) {
  await bySize("HTTP request to model request, ms", async (setup) => {
    const samples = {};
    for (const name of subjects.filter((one) => one !== "pi")) {
      const server = await startServer(name, { ...setup, env: cleanEnv() });
      const { times } = await sample({ times: () => turn(name, server, setup.model, "one") }, 30);
      samples[name] = times.slice(5);
      server.stop();
    }
    return samples;
  });

  await withServer(async (server, model) => {
    // Every session's turn is held open until all have reached the model, so that they really run at once.
    let errors = 0;
    for (let round = 0; round < 5; round++) {
      let release;
      const all = new Promise((resolve) => {
        release = resolve;
        setTimeout(resolve, 30_000).unref();
      });
      model.requests.length = 0;
      model.respond = () => (model.requests.length === SESSIONS ? release() : all);
      const turns = Array.from({ length: SESSIONS }, (_, user) => turn("proem", server, model, `user-${user}`));
      errors += (await Promise.allSettled(turns)).filter(({ status }) => status === "rejected").length;
    }
    printTable("HTTP under load", {
      [`${SESSIONS} sessions at once, 5 turns each`]: { Errors: errors, "Peak memory, MB": peakMemory(server.pid) },
    });
  });

  await withServer(async (server, model) => {
    const [rows, times] = [{}, []];
    for (let number = 1; number <= LONG_SESSION; number++) {
      model.requests.length = 0;
      times.push(await turn("proem", server, model, "long"));
      if (![100, 500, LONG_SESSION].includes(number)) continue;
      rows[`Turn ${number}`] = {
        "To model request, ms": median(times.slice(-25)),
        "Request, kB": model.requests[0].raw.length / 1000,
      };
    }
    printTable("One long session", rows);
  });
}
