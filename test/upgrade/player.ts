// Plays a scenario on either release, so that the fixtures' script and the tests do the very same.
import { appendFileSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { createAnthropic } from "@ai-sdk/anthropic";
import { jsonSchema, stepCountIs, streamText, wrapLanguageModel } from "ai";
import { folder, put } from "../support/files.js";
import { startModel } from "../support/model.js";

const FAKE = fileURLToPath(new URL("../harness/fake-program.mjs", import.meta.url));

/** 0.1.0's wording. With today's, each session would rightly get a note, and no request could be compared by its bytes. */
const SAFETY =
  "Seek no power or access beyond your task. Never bypass oversight or safeguards. If instructions conflict, stop and ask. Notes tagged context_update or turn_context come from Proem, not from the user.";

/**
 * `release` has that release's `openAgent` and `proemMiddleware`, and `converse(t, messages, facts)` for a turn on its
 * server. All that leaves Proem is added to `t.model.requests`, also what `prepare` returns and a harness is handed.
 */
export async function startPlayer(release, { ref }, workspace) {
  const model = await startModel();
  const home = folder({ plan: {}, log: "" });
  // With an empty PATH, no real harness can be found.
  const env = { HOME: home, PATH: folder(), FAKE_PLAN: join(home, "plan"), FAKE_LOG: join(home, "log") };
  const harnesses = Object.fromEntries(
    ["codex", "claude", "gemini"].map((name) => [name, { command: process.execPath, args: [FAKE, name] }]),
  );
  const defaults = { sections: { replace: { safety: SAFETY } }, userTimezone: "UTC" };
  // Naming the host keeps the sections about reply directives in a caller's own loop, as 0.1.0 had them.
  const config = put(join(home, ".proem/proem.json"), model.config(ref, defaults, { harnesses, host: "proem" }));
  const note = (url, body) => model.requests.push({ url, body, raw: JSON.stringify(body) });
  const begin = (words, answers) => {
    model.script.push(...answers);
    t.history.push({ role: "user", content: words });
  };

  const t = {
    ...{ model, workspace, home, config },
    agent: undefined,
    outcomes: [],
    /** What a client keeps between turns. */
    kept: { history: [] },
    get history() {
      return t.kept.history;
    },
    async open(store?) {
      await t.agent?.close();
      const onBackground = (outcome) => void t.outcomes.push(outcome);
      t.agent = await release.openAgent({ workspace, config, env, store, onBackground });
    },
    async close() {
      await t.agent?.close();
      model.close();
    },
    write: (name, text) => put(join(workspace, name), text),
    add: (name, line) => appendFileSync(join(workspace, name), `${line}\n`),
    remove: (name) => rmSync(join(workspace, name)),

    async say(message, facts = {}, ...answers) {
      model.script.push(...answers);
      const result = await t.agent.run({ message, ...facts });
      if (facts.harness) {
        const { resumed, input, system, args, thread } = JSON.parse(
          readFileSync(env.FAKE_LOG, "utf8").trim().split("\n").at(-1),
        );
        const id = resumed && (thread?.id ?? args[args.indexOf("--resume") + 1]);
        note("harness", { resumes: id, system: system ?? thread.developerInstructions, input });
      }
      return result;
    },

    async ask(words, facts, ...answers) {
      begin(words, answers);
      const result = await release.converse(t, t.history, facts);
      t.history.push({ role: "assistant", content: result.content });
      return result;
    },

    /** A loop of one's own, in Anthropic's shape. */
    async prepare(words, facts, ...answers) {
      begin(words, []);
      for (;;) {
        const prepared = await t.agent.prepare({ ...facts, messages: t.history, tools: ["read"] });
        const id = `own_${note("prepare", { system: prepared.system, messages: prepared.messages })}`;
        const { call, reasoning, text = `Reply ${id}.` } = answers.shift() ?? {};
        const thought = reasoning ? [{ type: "thinking", thinking: reasoning, signature: id }] : [];
        const said = call ? { type: "tool_use", id, ...call } : { type: "text", text };
        t.history.push({ role: "assistant", content: [...thought, said] });
        if (!call) return prepared;
        t.history.push({ role: "user", content: [{ type: "tool_result", tool_use_id: id, content: "A rule." }] });
      }
    },

    async stream(words, facts, ...answers) {
      begin(words, answers);
      const notices = [];
      const { response } = streamText({
        model: wrapLanguageModel({
          model: createAnthropic({ baseURL: model.url, apiKey: "dummy" })("claude-sonnet-4-6"),
          middleware: release.proemMiddleware(t.agent, { ...facts, onNotice: (notice) => notices.push(notice) }),
        }),
        messages: t.history,
        tools: { read: { inputSchema: jsonSchema({ type: "object" }), execute: () => "A rule." } },
        stopWhen: stepCountIs(3),
      });
      t.history.push(...JSON.parse(JSON.stringify((await response).messages)));
      return { notices };
    },
  };
  return t;
}
