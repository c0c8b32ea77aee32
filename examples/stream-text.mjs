import { anthropic } from "@ai-sdk/anthropic";
import { stepCountIs, streamText, wrapLanguageModel } from "ai";
import { openAgent } from "proem";
import { proemMiddleware } from "proem/ai-sdk";

const agent = await openAgent({ workspace: "examples/workspace" });
/** @type {import("proem").TurnFacts} */
const facts = { session: "demo", sender: "owner" };
const model = wrapLanguageModel({ model: anthropic("claude-sonnet-5-6"), middleware: proemMiddleware(agent, facts) });
const tools = await agent.tools(facts); // for skills and memory

const { textStream } = streamText({ model, tools, stopWhen: stepCountIs(5), prompt: "When must I order flour?" });
for await (const text of textStream) process.stdout.write(text);
