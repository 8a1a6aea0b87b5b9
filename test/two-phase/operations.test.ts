import { randomUUID } from "node:crypto";
import { type AuthorizationRequest, InvalidTenantError, NotAuthorizedError, withTenant } from "onceward";
import { postgres } from "onceward/postgres";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { rejection } from "../harness/expect.js";
import { behindProxies, freshUrls, holders } from "./databases.js";
import { BEFORE_DECISION, killAt } from "./steps.js";
import { inTransaction, type Urls, withRuntime, writingBoth } from "./transfers.js";

const NOT_FOUND = { state: "not-found" };
const LONG_TENANT = "é:'".repeat(80);
const LONGEST_PLAIN_TENANT = "ü".repeat(35);
const TENANTS = ["acme", LONG_TENANT, LONGEST_PLAIN_TENANT];

let urls: Urls;
/** For each tenant, a transaction whose owner died before the decision. */
const inDoubt: Record<string, string> = {};

test.before(async () => {
  urls = await freshUrls();
  await withRuntime(urls, {}, async () => {});
  await Promise.all(
    TENANTS.map(async (tenant) => (inDoubt[tenant] = (await killAt(urls, BEFORE_DECISION, { tenant })).id)),
  );
});

test("a tenant sees its own transactions, and no other's", async () => {
  await withRuntime(urls, {}, async (runtime) => {
    const operations = runtime.resourceTransactions();
    for (const owner of TENANTS) {
      const committed = await withTenant(owner, () => inTransaction(writingBoth(randomUUID())));
      for (const [id, state] of [
        [inDoubt[owner], "in-doubt"],
        [committed, "committed"],
      ]) {
        const ask = () => Promise.all([operations.status(id), operations.recover(id)]);
        for (const asker of TENANTS) {
          const expected = asker === owner ? { state } : NOT_FOUND;
          assert.equal(await withTenant(asker, ask), [expected, expected]);
        }
        assert.equal(await ask(), [NOT_FOUND, NOT_FOUND]);
      }
      const listed = await withTenant(owner, () => operations.listInDoubt());
      assert.equal(
        listed.map(({ transactionId }) => transactionId),
        [inDoubt[owner]],
      );
    }
    assert.equal(await operations.listInDoubt(), []);
    assert.equal(await operations.listInDoubt({ allTenants: "false" as never }), []);
  });
});

test("an operator lists every tenant's, and the name shown for a long id is no way in", async () => {
  await withRuntime(urls, { tenant: () => undefined }, async (runtime) => {
    const operations = runtime.resourceTransactions();
    await rejection(operations.listInDoubt(), InvalidTenantError);
    await rejection(operations.status(inDoubt.acme), InvalidTenantError);
    await rejection(inTransaction(writingBoth("refused")), InvalidTenantError);

    const listed = await operations.listInDoubt({ allTenants: true });
    const [short, long, plain] = TENANTS.map(
      (tenant) => listed.find(({ transactionId }) => transactionId === inDoubt[tenant])!,
    );
    assert.equal(short, {
      transactionId: inDoubt.acme,
      tenant: "acme",
      state: "in-doubt",
      participants: ["source", "destination"],
    });
    assert.is(plain.tenant, LONGEST_PLAIN_TENANT);
    assert.match(String(long.tenant), /^sha256:[\da-f]{64}$/);
    assert.equal(await withTenant(String(long.tenant), () => operations.status(long.transactionId)), NOT_FOUND);
  });
});

test("while a participant is down, another tenant's id answers as an unknown one does", async () => {
  const proxies = await behindProxies(urls);
  await withRuntime(proxies.urls, {}, async (runtime) => {
    const committed = await withTenant("acme", () => inTransaction(writingBoth(randomUUID())));
    proxies.destination.refuse();
    for (const id of [randomUUID(), committed, inDoubt.acme]) {
      assert.is((await rejection(runtime.resourceTransactions().status(id))).code, "STORE_UNAVAILABLE");
    }
  });
  await proxies.close();
});

test("another policy's transactions are not found", async () => {
  const [coordinator, source] = [urls.coordinator, urls.source].map((connectionString) =>
    postgres({ connectionString }),
  );
  const resourceTransactions = { other: { coordinator, participants: { source } } };
  await withRuntime(urls, { tenant: () => "acme", resourceTransactions }, async (runtime) => {
    const other = runtime.resourceTransactions("other");
    assert.equal(await other.status(await inTransaction(writingBoth(randomUUID()))), NOT_FOUND);
    assert.equal(await other.recover(inDoubt.acme), NOT_FOUND);
    assert.equal(await other.listInDoubt({ allTenants: true }), []);
  });
});

test("an id is taken as people paste it, and anything else is not found", async () => {
  await withRuntime(urls, { tenant: () => "acme" }, async (runtime) => {
    const operations = runtime.resourceTransactions();
    assert.equal(await operations.status(` ${inDoubt.acme.toUpperCase()}\n`), { state: "in-doubt" });
    for (const id of [randomUUID(), "", "'}; --", `${inDoubt.acme},${inDoubt.acme}`, undefined as never]) {
      assert.equal([await operations.status(id), await operations.recover(id)], [NOT_FOUND, NOT_FOUND]);
    }
  });
});

test("each call asks authorize, and anything but true refuses it", async () => {
  const asked: AuthorizationRequest[] = [];
  const failure = new Error("The directory is down.");
  let answer: () => any = async () => true;
  const authorize = (request: AuthorizationRequest) => asked.push(request) && answer();
  await withRuntime(urls, { tenant: () => "acme", policy: { authorize } }, async (runtime) => {
    const operations = runtime.resourceTransactions();
    const transactionId = inDoubt.acme;
    const calls = [
      () => operations.status(transactionId),
      () => operations.recover(transactionId),
      () => operations.listInDoubt(),
      () => operations.listInDoubt({ allTenants: true }),
    ];
    for (const each of calls) await each();
    assert.equal(asked, [
      { action: "status", tenant: "acme", transactionId },
      { action: "recover", tenant: "acme", transactionId },
      { action: "listInDoubt", tenant: "acme", transactionId: undefined },
      { action: "listInDoubt", tenant: "acme", transactionId: undefined, allTenants: true },
    ]);
    for (const refusal of [false, undefined, "yes"]) {
      answer = () => refusal;
      for (const each of calls) await rejection(each(), NotAuthorizedError);
    }
    answer = () => Promise.reject(failure);
    assert.is(await rejection(calls[0]()), failure);
  });
});

test("no recovery aborts a transaction before its own timeout", async () => {
  await withRuntime(urls, { tenant: () => "acme", policy: { timeout: "PT0.001S" } }, async (runtime) => {
    assert.equal(await runtime.resourceTransactions().recover(inDoubt.acme), { state: "in-doubt" });
  });
  assert.equal(await holders(urls, inDoubt.acme), ["source", "destination"]);
});

test.run();
