import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ConfigurationError, configure } from "onceward";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { createLedger } from "../chaos/evidence.js";
import { freshDatabase, query } from "../harness/database.js";
import { rejection, warningsDuring } from "../harness/expect.js";
import { ROOT } from "../harness/paths.js";
import { withRuntime } from "../stores/stores.js";
import { callEach, errorsOf, patientOptions, replayable } from "./every-annotation.js";

const role = `app_${randomBytes(6).toString("hex")}`;
const grants = /```sql\n(grant usage.*?)```/s.exec(readFileSync(join(ROOT, "docs/operations.md"), "utf8"))![1];

let ownerUrls: string[];
let urls: string[];

test.before(async () => {
  ownerUrls = await Promise.all([freshDatabase(), freshDatabase()]);
  urls = ownerUrls.map((url) => url.replace("postgres@", `${role}@`));
  await query(ownerUrls[0], `create role ${role} login`);
  await createLedger(ownerUrls);
  for (const url of ownerUrls) await query(url, `grant insert on debits, credits to ${role}`);
});

test("a role with no DDL rights is told how to get the schema", async () => {
  const verifying = await rejection(configure({ ...patientOptions(urls), migrate: false }), ConfigurationError);
  assert.match(verifying.message, "onceward migrate");
  assert.match((await rejection(configure(patientOptions(urls)), ConfigurationError)).message, "permission denied");
});

test("a role with no grants is refused at start-up", async () => {
  await withRuntime(patientOptions(ownerUrls), async () => {});
  const refusal = await rejection(configure({ ...patientOptions(urls), migrate: false }), ConfigurationError);
  assert.match(refusal.message, "permission denied for schema onceward");
});

test("with the grants in the docs, every annotation and every tool works", async () => {
  for (const url of ownerUrls) await query(url, grants.replaceAll(/\bapp\b/g, role));
  assert.is((await rejection(query(urls[0], "create table onceward.mine ()"))).code, "42501");

  const warnings = await warningsDuring(() =>
    withRuntime({ ...patientOptions(urls), migrate: false }, async (runtime) => {
      const first = await callEach("key");
      assert.equal(errorsOf(first), {});
      assert.equal(replayable(await callEach("key")), replayable(first));

      await query(
        ownerUrls[0],
        "update onceward.records set expires_at = now(), purge_at = now() where scope = 'endpoint'",
      );
      await runtime.purge();
      assert.equal(await query(ownerUrls[0], "select from onceward.records where scope = 'endpoint'"), []);
      assert.is((await runtime.status()).length, replayable(first).length - 1);
      assert.equal(await runtime.resourceTransactions().listInDoubt({ allTenants: true }), []);
    }),
  );
  assert.equal(warnings, []);
});

test("a current schema needs no DDL rights under the default either", async () => {
  assert.equal(errorsOf(await withRuntime(patientOptions(urls), () => callEach())), {});
});

test.run();
