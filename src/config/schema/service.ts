import * as z from "zod/mini";
import { HARNESS_NAMES, type HarnessName } from "../harness-names.js";
import { count, duration, flag, key, names, positive, secret, text } from "./keys.js";

const harness = z.object({
  command: key(text, "The program. Default: found on PATH."),
  args: key(names, "Further arguments for it."),
  model: key(text, "The model to ask it for. Default: its own choice."),
  ownTools: key(flag, "False switches its own tools off, even for the owner. Default: on while no tool rule is set."),
});

const entries = HARNESS_NAMES.map((name) => [name, key(harness, `The program \`${name}\`.`)] as const);

export const harnesses = z.object(Object.fromEntries(entries) as Record<HarnessName, (typeof entries)[number][1]>);

/** A bare number would be minutes, which is too easily meant as days. */
const span = duration.check(z.regex(/^(?=.*[1-9]).*[hd]$/i, 'expected hours or days above 0, such as "90d"'));

export const storage = z.object({
  postgresUrl: key(secret, "Keeps sessions and jobs in this PostgreSQL database, not in files."),
  retention: key(
    span,
    "Deletes a conversation that has been idle for this long, such as `90d`. Default: none is deleted.",
  ),
});

export const serve = z.object({
  host: key(text.check(z.regex(/^\S+$/, "expected an address")), "The address to listen on. Default: 127.0.0.1."),
  port: key(count.check(z.maximum(65_535)), "The port. 0 picks a free one. Default: 8787."),
  maxBodyBytes: key(positive, "The largest request body. Default: 4194304."),
  maxConcurrentTurns: key(positive, "Turns at once. Default: 256."),
  openHealth: key(z.boolean(), "Answer `/health` without the token, with a status alone. Default: false."),
  shutdownTimeout: key(duration, "How long a shutdown waits for running turns. Default: 2m."),
  webhook: key(
    z.object({
      url: key(text, "Where to post them."),
      token: key(secret, "A bearer token for that address."),
    }),
    "Receives replies to heartbeats and jobs, and `message` calls.",
  ),
});

export const update = z.object({
  command: key(text, "The command that `update.run` runs. Default: fast-forward Proem's Git checkout."),
});
