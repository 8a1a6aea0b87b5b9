import { deepStrictEqual as equal, match, notDeepStrictEqual as notEqual } from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { ConfigurationError, configure } from "onceward";
import { postgres } from "onceward/postgres";
import { test } from "uvu";
import { freshDatabase, query } from "../harness/database.js";
import { rejection } from "../harness/expect.js";
import { schemaOnlyCopy } from "../harness/schema-only-copy.js";
import { Calls } from "../records/calls.js";
import { SCHEMA } from "../stores/contract.js";
import { withRuntime } from "../stores/stores.js";

let original: string;
test.before(async () => {
  original = await freshDatabase();
  await (await configure({ store: store(original) })).close();
});

const store = (connectionString: string) => postgres({ connectionString });
const installation = (url: string) => query(url, "select id, version from onceward.installation");
const refusal = async (url: string, migrate = true) =>
  (await rejection(configure({ store: store(url), migrate }), ConfigurationError)).message;

test("a schema restored without its data starts, in many processes at once, as one new installation", async () => {
  const url = await schemaOnlyCopy(original);
  const stores = Array.from({ length: 8 }, () => store(url));
  await Promise.all(stores.map((each) => each.openRecords(SCHEMA)));
  await Promise.all(stores.map((each) => each.close()));
  const rows = await installation(url);
  equal(
    rows.map(({ version }) => version),
    [1],
  );
  notEqual(rows, await installation(original));
  equal(await withRuntime({ store: store(url), migrate: false }, () => new Calls().idempotent("key")), "result");
  equal(await installation(url), rows);
});

test("with `migrate: false`, or no right to insert, the error gives a statement that mends it", async () => {
  const url = await schemaOnlyCopy(original);
  const role = `app_${randomUUID().slice(0, 8)}`;
  await query(url, `create role ${role} login; grant usage on schema onceward to ${role}`);
  await query(url, `grant select on all tables in schema onceward to ${role}`);
  const limited = url.replace("postgres@", `${role}@`);

  const messages = [await refusal(url, false), await refusal(limited)];
  match(messages[0], /--schema-only.*`migrate` is false/);
  match(messages[1], /--schema-only.*permission denied for table installation/);
  equal(await installation(url), []);
  const [statement, same] = messages.map((message) => String(/insert into [^`]*/.exec(message)));
  equal(statement, same);
  await query(url, statement);
  await (await configure({ store: store(limited), migrate: false })).close();
});

test("a coordinator that has lost only its installation gets no new id while a commit is unconfirmed", async () => {
  const url = await schemaOnlyCopy(original);
  await query(url, "select onceward.decide($1, '{commit}', '{policy}', '{null}', '{[]}')", [[randomUUID()]]);
  match(await refusal(url), /two-phase.*backup/);
  equal(await installation(url), []);

  await query(url, "update onceward.decisions set confirmed_at = now()");
  await (await configure({ store: store(url) })).close();
});

test("a restore that is still loading its data is left alone", async () => {
  const url = await schemaOnlyCopy(original, "--section=pre-data");
  match(await refusal(url), /restore/);
  equal(await installation(url), []);
});

test.run();
