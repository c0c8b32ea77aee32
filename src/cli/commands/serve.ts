import { InvalidArgumentError } from "commander";
import { ProemError } from "../../text/notice.js";
import { collectGarbageEarly } from "../heap.js";
import { ProemCommand, type PromptOptions, portNumber, splitOptions } from "../options.js";
import { aside } from "../output.js";
import { quickFetch } from "../quick-fetch.js";

function address(text: string): string {
  // Node would take an empty one for every address.
  if (!text.trim()) throw new InvalidArgumentError("Use an address, such as 127.0.0.1.");
  return text.trim();
}

async function serve({ port, listen, ...options }: PromptOptions & { port?: number; listen?: string }): Promise<void> {
  const [where, defaults] = splitOptions(options);
  if (defaults.session || defaults.trigger || defaults.senderId || defaults.user || defaults.group)
    throw new ProemError(
      "usage",
      "serve takes no --session, --trigger, --sender-id, --user or --group-id: each request has its own. Leave it out.",
    );
  const { startServer } = await import("../../server/server.js");
  collectGarbageEarly();
  const onToken = (token: string): void => aside(`PROEM_TOKEN is not set, so the token for this run is ${token}`);
  const starting = startServer({ port, listen, ...where, defaults, onToken, fetch: quickFetch });
  let signals = 0;
  const signalled = new Promise((resolve) => {
    for (const signal of ["SIGINT", "SIGTERM"]) {
      process.on(signal, () => (signals++ ? void starting.then((server) => server.hurry()) : resolve(signal)));
    }
  });
  const server = await starting;
  await signalled;
  await server.close();
}

export const command = new ProemCommand("serve")
  .harnessOptions()
  .summary("serve agents over an OpenAI-compatible API")
  .description(
    "Serve agents over an OpenAI-compatible API, and run their heartbeats and jobs. The prompt options are defaults for each request. The bearer token is PROEM_TOKEN, or else one is generated.",
  )
  .option("--port <number>", "the port; 0 picks a free one (default: serve.port, else 8787)", portNumber)
  .option("--listen <address>", "the address to listen on (default: serve.host, else 127.0.0.1)", address)
  .examples(
    "proem serve --model anthropic/claude-sonnet-5-6",
    "proem serve --port 8080 --listen 0.0.0.0 --sender guest",
  )
  .action(serve);
