import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { startModel } from "../support/model.js";
import { startPostgres } from "../support/postgres.js";
import { serve, stopServers } from "../support/server.js";

let postgres: Awaited<ReturnType<typeof startPostgres>>;
beforeAll(async () => {
  postgres = await startPostgres();
});
afterAll(async () => {
  await stopServers();
  await postgres?.remove();
});

test("a database that answers but takes no writes gives 503, and costs one model call", async () => {
  const [model, { url, sql }] = await Promise.all([startModel(), postgres.database()]);
  onTestFinished(() => model.close());
  const server = await serve(model.config(), { env: { PROEM_POSTGRES_URL: url } });
  const ask = () => server.ask("Hello.", { session: "s" });
  await ask();
  await sql(`CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
             CREATE TRIGGER no_room BEFORE INSERT ON proem_records EXECUTE FUNCTION no_room()`);
  for (let tries = 0; tries < 3; tries++) await expect(ask()).rejects.toMatchObject({ status: 503 });
  expect([(await server.call("/health")).status, model.requests.length]).toEqual([503, 2]);

  await sql("DROP TRIGGER no_room ON proem_records");
  expect((await server.call("/health")).status).toBe(200);
  expect((await ask()).text).toBe("Reply 3.");
  expect(await sql("SELECT key FROM proem_logs")).toEqual([{ key: "session:main:s" }]);
});
