import { anthropic } from "@ai-sdk/anthropic";
import { streamText, wrapLanguageModel } from "ai";
import { openAgent } from "proem";
import { proemMiddleware } from "proem/ai-sdk";

const agent = await openAgent({ workspace: "examples/workspace" });
const middleware = proemMiddleware(agent, { session: "demo", sender: "owner" });
const model = wrapLanguageModel({ model: anthropic("claude-sonnet-5-6"), middleware });

const { textStream } = streamText({ model, prompt: "When must I order flour?" });
for await (const text of textStream) process.stdout.write(text);
