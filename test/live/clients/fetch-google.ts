// Google's client, with `cacheFetch`. The variant "plain" has nothing of Proem's, and is for the proxy.
import { type Content, GoogleGenAI } from "@google/genai";
import { apiKey, fetch, instructions, model, questions, url, variant } from "./baker.js";

const httpOptions = variant === "plain" ? { baseUrl: url } : { baseUrl: url, fetch };
const { models } = new GoogleGenAI({ apiKey, httpOptions });
const tools = [{ functionDeclarations: [{ name: "stock", description: "Counts sacks." }] }];
const contents: Content[] = [];

for (const text of questions) {
  contents.push({ role: "user", parts: [{ text }] });
  for (;;) {
    const body = { model, contents, config: { systemInstruction: instructions(), tools } };
    const chunks =
      variant === "whole" ? [await models.generateContent(body)] : await models.generateContentStream(body);
    const parts = [];
    for await (const { candidates } of chunks) parts.push(...(candidates?.[0].content?.parts ?? []));
    contents.push({ role: "model", parts });
    const calls = parts.flatMap(({ functionCall }) => functionCall ?? []);
    if (!calls.length) {
      console.log(parts.map((part) => part.text).join(""));
      break;
    }
    const response = { output: "7 sacks" };
    contents.push({ role: "user", parts: calls.map(({ id, name }) => ({ functionResponse: { id, name, response } })) });
  }
}
