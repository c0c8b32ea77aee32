import { once } from "node:events";
import { createServer } from "node:net";

/** Starts a server on a free loopback port, and gives the port. */
export async function listening(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server.address().port;
}

export async function freePort() {
  const probe = createServer();
  const port = await listening(probe);
  await once(probe.close(), "close");
  return port;
}
