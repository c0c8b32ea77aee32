import { readFileSync } from "node:fs";
import pg from "pg";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { postgresStore } from "../../src/index.js";
import { startPostgres } from "../support/postgres.js";
import { FIXTURES } from "../upgrade/fixture.js";
import { contentsOf, upgradeSuite } from "../upgrade/suite.js";

/** The statements that 0.1.0 sent to make its tables, and to store `sample`. */
const { schema, sample, append, put } = JSON.parse(readFileSync(`${FIXTURES}postgres.json`, "utf8"));
const escaped = (text) => JSON.stringify(text).slice(1, -1);

let postgres: Awaited<ReturnType<typeof startPostgres>>;
beforeAll(async () => {
  postgres = await startPostgres();
});
afterAll(() => postgres?.remove());

/** A database with 0.1.0's tables and these writes. It gives a function that connects today's store. */
async function oldDatabase(writes) {
  const { url } = await postgres.database();
  const client = new pg.Client(url);
  await client.connect();
  for (const statement of [...schema, ...writes]) await client.query(statement);
  await client.end();
  return () => {
    const store = postgresStore(url);
    onTestFinished(() => store.close());
    return store;
  };
}

test("awkward text that 0.1.0 stored comes back whole", async () => {
  const store = (await oldDatabase([append, put]))();
  expect((await store.read(sample, 0)).records).toEqual([sample]);
  expect(await store.get(sample)).toBe(sample);
  // The scenarios below are loaded with this function.
  expect([append.values, put.values].flat()).toEqual(Array(4).fill(escaped(sample)));
});

describe("from 0.1.0's tables", () =>
  upgradeSuite((files) => {
    const { logs, documents } = contentsOf(files);
    const write = ({ text }, ...values) => ({ text, values: values.map(escaped) });
    return oldDatabase([
      ...logs.flatMap(([key, records]) => records.map((record) => write(append, key, record))),
      ...documents.map(([key, document]) => write(put, key, document)),
    ]);
  }));
