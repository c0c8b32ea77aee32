import { createHash } from "node:crypto";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { startAgent } from "../support/agent.js";
import { proem } from "../support/cli.js";
import { folder, put } from "../support/files.js";
import { MODELS, startModel } from "../support/model.js";
import { chatWith, serve, stopServers } from "../support/server.js";
import { addedBy } from "../support/wire.js";
import { allIn, call } from "../users/support.js";

afterAll(stopServers);

const bytes = (start, length = 300) =>
  Buffer.concat([Buffer.from(start, "latin1"), Buffer.alloc(length, "\xfb\x01\xfe", "latin1")]);
const [PNG, PDF, JPEG] = ["\x89PNG\r\n\x1a\n", "%PDF-1.7\n", "\xff\xd8\xff\xe0"].map((start) => bytes(start));
const file = (data, mediaType = "image/png") => ({ type: "file", mediaType, data });
const said = (...files) => [{ type: "text", text: "Look." }, ...files];
const times = ({ raw }, data) => raw.split(data.toString("base64")).length - 1;
const digest = (text) => createHash("sha256").update(text).digest("hex");

test.each([MODELS.anthropic, MODELS.responses, MODELS.chat, MODELS.gemini])(
  "%s gets files from a message, a host's tool and read, and they replay byte for byte",
  async (ref) => {
    const photo = { name: "photo", parameters: { type: "object" }, run: () => file(JPEG, "image/jpeg") };
    const t = await startAgent({ ref, tools: [photo], files: { "invoice.pdf": PDF } });
    t.model.script.push({ calls: [call("photo").call, call("read", { path: "invoice.pdf" }).call] });
    await t.say(said(file(PNG.toString("base64"))));
    expect([PNG, JPEG, PDF].map((one) => times(t.last(), one))).toEqual([1, 1, 1]);
    // Base64 inside a result's text would be billed as text, and no model could see it.
    expect(t.last().raw).not.toMatch(/\\"(data|type)\\"/);
    await t.restart();
    t.add("USER.md", "She has moved.");
    await t.say("And now?");
    expect(t.news()).toMatch(/She has moved/);
    const { body } = await t.agent.export({ session: "main" });
    expect(digest(body)).toBe(digest(t.last().raw));
  },
);

test("Ollama gets an image, and a file's type comes from its bytes", async () => {
  const t = await startAgent({ ref: "ollama/llava" });
  await t.say([file(`data:image/png;base64,${JPEG.toString("base64")}`)]);
  expect(t.last().body.messages.at(-1).images).toEqual([JPEG.toString("base64")]);
  expect((await t.agent.sessions.messages("main"))[0].files[0].mediaType).toBe("image/jpeg");
});

test.each([
  [file(bytes("\x89PNG", 4e6)), /over the limit of 3.9 MB/],
  [file(bytes("%PDF-1.7", 21e6), "application/pdf"), /over the limit of 20 MB/],
  [file("/tmp/uploads/abc123"), /base64 or bytes/],
  [file(""), /is empty/],
  [file("https://example.com/a.png"), /base64 or bytes/],
  [file(bytes("PK"), "application/zip"), /not a PNG/],
  [{ type: "image", image: "AA==" }, /a list of/],
])("a bad attachment is refused with nothing stored: case %#", async (part, message) => {
  const t = await startAgent();
  await expect(t.say(said(part))).rejects.toThrow(message);
  expect([allIn(t.state), t.model.requests]).toEqual(["", []]);
});

test("a model that takes no such file says so, and a conversation with one can move to it", async () => {
  const tune = (config) => Object.assign(config.models.providers.local, { models: [{ id: "qwen", input: ["text"] }] });
  const t = await startAgent({ tune, files: { "a.png": PNG } });
  await expect(t.say(said(file(PNG)), { model: MODELS.local })).rejects.toThrow("local/qwen cannot take images");
  await expect(t.say(said(file(PDF)), { model: "local/llava" })).rejects.toThrow("cannot take PDFs");
  await t.say(said(file(PNG)), { model: MODELS.anthropic });
  t.model.script.push(call("read", { path: "a.png" }));
  const { notices } = await t.say("And now?", { model: MODELS.local });
  expect([times(t.last(), PNG), notices.map(({ code }) => code)]).toEqual([
    0,
    ["unknown-model", "attachment-left-out"],
  ]);
  expect(t.last().raw).toMatch(/attachment is left out[\s\S]*cannot take images/);
});

test("a large image counts as an image, and starts no compaction", async () => {
  const t = await startAgent({ defaults: { contextTokens: 32_000 } });
  t.model.respond = () => ({ text: "Seen.", usage: { input: 4000 } });
  await t.say(said(file(bytes("\x89PNG", 1e6))));
  expect([(await t.say("And now?")).ledger.kind, t.model.requests.length]).toEqual(["keep", 2]);
});

test("the server and the command take them", async () => {
  const model = await startModel();
  const chat = chatWith(await serve(model.config()));
  await chat.say([
    { type: "image_url", image_url: { url: `data:image/png;base64,${bytes("\x89PNG", 1e5).toString("base64")}` } },
    { type: "file", file: { filename: "a.pdf", file_data: `data:application/pdf;base64,${PDF.toString("base64")}` } },
  ]);
  expect((await chat.say("And now?")).proem.history).toBe("continued");
  expect([times(model.requests[1], PDF), addedBy(...model.requests).length]).toEqual([1, 2]);

  const cwd = folder({ "a.png": PNG, "b.pdf": PDF });
  const run = (...files) =>
    proem(["run", "--config", put(join(folder(), "c.json"), model.config()), "-m", "Look.", "--attach", ...files], {
      cwd,
    });
  expect(await run("a.png", "b.pdf")).toMatchObject({ code: 0 });
  expect([PNG, PDF].map((one) => times(model.requests[2], one))).toEqual([1, 1]);
  expect(await run("c.png")).toMatchObject({ code: 1, stderr: expect.stringContaining("no file at c.png") });
  model.close();
});
