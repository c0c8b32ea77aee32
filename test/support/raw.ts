// Raw requests of each API, written by hand, for the tests of the loopback model itself.
import { onTestFinished } from "vitest";
import { startModel } from "./model.js";

export const user = (content, more?) => ({ role: "user", content, ...more });
export const assistant = (content, more?) => ({ role: "assistant", content, ...more });
export const system = (content, more?) => ({ role: "system", content, ...more });
export const text = (text, more?) => ({ type: "text", text, ...more });
export const MARK = { cache_control: { type: "ephemeral" } };
export const LONG_MARK = { cache_control: { type: "ephemeral", ttl: "1h" } };
export const BREAKPOINT = { prompt_cache_breakpoint: { mode: "explicit" } };
export const inputText = (text, more?) => ({ type: "input_text", text, ...more });

export const claude = (model, { beta = "", version = "2023-06-01", ...body } = {}) => ({
  path: "/v1/messages",
  headers: { "anthropic-beta": beta, "anthropic-version": version },
  body: { model: `claude-${model}`, max_tokens: 4000, messages: [user("Hi")], ...body },
});

export const responses = (model, body?) => ({ path: "/v1/responses", body: { model, input: [user("Hi")], ...body } });

/** `ref` is a model's id, or a vendor's path, a space and the id. */
export function chat(ref, body?) {
  const [model, vendor] = ref.split(" ").reverse();
  return {
    path: `${vendor ? `/${vendor}` : ""}/v1/chat/completions`,
    body: { model, messages: [user("Hi")], ...body },
  };
}

export const gemini = (model, { stream = false, ...body } = {}) => ({
  path: `/v1beta/models/gemini-${model}:${stream ? "streamGenerateContent?alt=sse" : "generateContent"}`,
  body: { contents: [{ role: "user", parts: [{ text: "Hi" }] }], ...body },
});

export const ollama = (body?) => ({
  path: "/api/chat",
  body: { model: "qwen3", stream: false, messages: [user("Hi")], ...body },
});

/** A loopback model with `post`, which gives the response, and `ask`, which gives its status and parsed body. */
export async function startRaw() {
  const model = await startModel();
  onTestFinished(() => model.close());
  const post = ({ path, headers, body }, signal?) =>
    fetch(model.url + path, { method: "POST", headers, body: JSON.stringify(body), signal });
  async function ask(request, answer?) {
    if (answer) model.script.push(answer);
    const response = await post(request);
    return { status: response.status, body: await response.json() };
  }
  return Object.assign(model, { post, ask });
}
