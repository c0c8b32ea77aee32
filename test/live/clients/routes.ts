// A model of each provider of the AI SDK, all at one address.
import { createAmazonBedrock } from "@ai-sdk/amazon-bedrock";
import { createAnthropic } from "@ai-sdk/anthropic";
import { createAzure } from "@ai-sdk/azure";
import { createOpenAI } from "@ai-sdk/openai";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { createOpenRouter } from "@openrouter/ai-sdk-provider";
import { createGateway } from "ai";

export function modelAt(url: string, route: string) {
  const at = { baseURL: `${url}/v1`, apiKey: "dummy-key-for-tests" };
  // Version 6 takes no notice of the second.
  const abilities = { includeUsage: true, supportsMultiPartToolContent: true };
  const compatible = (name: string) => createOpenAICompatible({ ...at, ...abilities, name });
  const models = {
    anthropic: createAnthropic(at)("claude-sonnet-4-6"),
    "anthropic-opus": createAnthropic(at)("claude-opus-5"),
    bedrock: createAmazonBedrock({ ...at, region: "us-east-1" })("us.anthropic.claude-sonnet-4-6"),
    gateway: createGateway(at)("anthropic/claude-sonnet-4.6"),
    "gateway-gpt": createGateway(at)("openai/gpt-5.6-sol"),
    litellm: compatible("lite-llm")("claude-sonnet-4-6"),
    "litellm-gemini": compatible("lite-llm")("gemini-3-pro"),
    openrouter: createOpenRouter(at)("~anthropic/claude-sonnet-latest"),
    "openrouter-compatible": compatible("openrouter")("~anthropic/claude-sonnet-latest"),
    azure: createAzure(at)("gpt-5.6-sol"),
    "azure-chat": createAzure(at).chat("my-deployment"),
    openai: createOpenAI(at)("gpt-5.6-sol"),
    "openai-chat": createOpenAI(at).chat("gpt-4.1"),
    unknown: compatible("other")("house-model"),
  };
  const found = Object.entries(models).find(([name]) => name === route);
  if (!found) throw new Error(`There is no route ${route}.`);
  return found[1];
}
