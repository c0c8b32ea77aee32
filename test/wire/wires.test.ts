import { describe, expect, test } from "vitest";
import { aiSdkWire } from "../../src/wire/ai-sdk.js";
import { anthropicWire } from "../../src/wire/anthropic.js";
import { wireOfBody } from "../../src/wire/detect.js";
import { geminiWire } from "../../src/wire/gemini.js";
import { writeMessages } from "../../src/wire/messages.js";
import { chatWire, responsesWire } from "../../src/wire/openai.js";

const unknown = { from_next_year: { kept: true } };
const text = (type, words) => [{ type, text: words, ...unknown }];
const tools = [{ name: "read", ...unknown }];

/** Each body has a question, a tool call and its result. Each reply took 100 tokens in, 80 of them cached, and gave 7. */
const APIS = {
  anthropic: {
    wire: anthropicWire,
    body: {
      tools,
      system: text("text", "Be brief."),
      messages: [
        { role: "user", content: text("text", "Hi."), ...unknown },
        {
          role: "assistant",
          content: [
            { type: "thinking", thinking: "Hm.", signature: "SIGNED" },
            { type: "tool_use", id: "1" },
          ],
        },
        { role: "user", content: [{ type: "tool_result", tool_use_id: "1", content: "The code is 4711." }] },
      ],
    },
    reply: { usage: { input_tokens: 20, cache_read_input_tokens: 80, output_tokens: 7 } },
  },
  chat: {
    wire: chatWire,
    body: {
      tools,
      messages: [
        { role: "developer", content: "Be brief.", ...unknown },
        { role: "user", content: "Hi.", ...unknown },
        { role: "assistant", content: null, tool_calls: [{ id: "1" }] },
        { role: "tool", tool_call_id: "1", content: "The code is 4711." },
      ],
    },
    reply: { usage: { prompt_tokens: 100, prompt_tokens_details: { cached_tokens: 80 }, completion_tokens: 7 } },
  },
  responses: {
    wire: responsesWire,
    body: {
      tools,
      instructions: "Be brief.",
      input: [
        { role: "user", content: text("input_text", "Hi."), ...unknown },
        { type: "function_call", call_id: "1" },
        { type: "function_call_output", call_id: "1", output: "The code is 4711." },
      ],
    },
    reply: { usage: { input_tokens: 100, input_tokens_details: { cached_tokens: 80 }, output_tokens: 7 } },
  },
  gemini: {
    wire: geminiWire,
    body: {
      tools: [{ functionDeclarations: tools }],
      system_instruction: { parts: [{ text: "Be brief." }], ...unknown },
      contents: [
        { role: "user", parts: [{ text: "Hi.", ...unknown }], ...unknown },
        { role: "model", parts: [{ functionCall: { name: "read" } }] },
        { role: "user", parts: [{ functionResponse: { name: "read", response: { name: "The code is 4711." } } }] },
      ],
    },
    reply: {
      usageMetadata: {
        promptTokenCount: 100,
        cachedContentTokenCount: 80,
        candidatesTokenCount: 5,
        thoughtsTokenCount: 2,
      },
    },
  },
  "ai-sdk": {
    wire: aiSdkWire,
    body: {
      tools,
      prompt: [
        { role: "system", content: "Be brief.", ...unknown },
        { role: "user", content: text("text", "Hi."), ...unknown },
        {
          role: "assistant",
          content: [
            { type: "reasoning", text: "Hm.", providerOptions: { anthropic: { signature: "SIGNED" } } },
            { type: "tool-call", toolCallId: "1" },
          ],
        },
        { role: "tool", content: [{ type: "tool-result", output: { type: "text", value: "The code is 4711." } }] },
      ],
    },
    reply: { usage: { inputTokens: { total: 100, cacheRead: 80 }, outputTokens: { total: 7 } } },
  },
};

describe.each(Object.entries(APIS))("%s", (name, { wire, body: known, reply }) => {
  const body = { ...unknown, ...known };
  const request = wire.read(body);

  test("a body is read, and written back to the byte", () => {
    expect(wireOfBody(body)).toBe(name === "ai-sdk" ? undefined : wire);
    expect(request.tools).toEqual(tools);
    expect(request.system.flatMap(wire.partsOf)).toMatchObject([{ text: "Be brief." }]);
    expect(request.messages.map(wire.speakerOf)).toEqual(["user", "assistant", "tool"]);
    expect(JSON.stringify(wire.write(body, request))).toBe(JSON.stringify(body));
  });

  test("notes go in, deleted text and stale reasoning go out, and the rest stays", () => {
    const slot = { stale: true, redacted: true, before: [], after: [] };
    const slots = [
      { ...slot, before: ["First note."] },
      slot,
      { ...slot, after: [{ role: "user", text: "Second note." }] },
    ];
    const layout = { slots, deleted: { passages: [], credentials: ["4711"] } };
    const messages = writeMessages(wire, layout, (index) => request.messages[index]);
    expect(messages.map(wire.speakerOf)).toEqual(["user", "assistant", "tool", "user"]);
    expect(messages[0]).toMatchObject(unknown);
    expect(JSON.stringify(messages)).toMatch(/First note.*Hi\..*The code is \[deleted\].*Second note/);
    expect(JSON.stringify(messages)).not.toContain("SIGNED");
  });

  test("usage is read", () => {
    expect(wire.usage(reply)).toEqual({ input: 100, cacheRead: 80, cacheWrite: 0, output: 7 });
  });
});
