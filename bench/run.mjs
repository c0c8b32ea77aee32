// npm run bench -- [--peers] [--chart FILE] [--count CONVERSATIONS] [--server URL] [MEASURE...]
import { cpus } from "node:os";
import { parseArgs } from "node:util";
import { clock } from "./measures/clock.mjs";
import { commands } from "./measures/commands.mjs";
import { day } from "./measures/day.mjs";
import { firstTokenAfterEdit } from "./measures/first-token.mjs";
import { http } from "./measures/http.mjs";
import { library } from "./measures/library.mjs";
import { proxy } from "./measures/proxy.mjs";
import { mcp, search } from "./measures/search.mjs";
import { size } from "./measures/size.mjs";
import { speedUps } from "./measures/speed-ups.mjs";
import { storage } from "./measures/storage.mjs";
import { tokens } from "./measures/tokens.mjs";
import { users } from "./measures/users.mjs";
import { installPeers } from "./peers.mjs";

const MEASURES = {
  clock,
  day,
  tokens,
  library,
  commands,
  search,
  mcp,
  http,
  proxy,
  users,
  "speed-ups": speedUps,
  size,
};
const USUAL = Object.keys(MEASURES);
// These take many minutes, so they run only when they are named.
Object.assign(MEASURES, { storage, "first-token": firstTokenAfterEdit });

try {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      peers: { type: "boolean" },
      chart: { type: "string" },
      count: { type: "string" },
      server: { type: "string" },
    },
  });
  const unknown = positionals.find((name) => !Object.hasOwn(MEASURES, name));
  if (unknown) throw new Error(`There is no measure "${unknown}". Choose from: ${Object.keys(MEASURES).join(", ")}.`);
  if (values.peers) installPeers();
  console.log(
    `Node ${process.versions.node} on ${process.platform}, ${cpus().length} cores of ${cpus()[0].model}. Times are medians.`,
  );
  for (const name of positionals.length ? positionals : USUAL) {
    await MEASURES[name](values.peers ? ["proem", "pi", "openclaw"] : ["proem"], values);
  }
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
process.exit();
