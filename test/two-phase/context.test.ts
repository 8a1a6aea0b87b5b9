import { randomBytes, randomUUID } from "node:crypto";
import { sql } from "kysely";
import {
  afterCommit,
  afterRollback,
  InvalidArgumentError,
  JdbcTransaction,
  LimitExceededError,
  managedConnection,
  managedTransaction,
  type ResourceContext,
  ResourceTransaction,
  type Runtime,
  StoreUnavailableError,
  TransactionBoundaryError,
  TransactionClosedError,
  TransactionRolledBackError,
  withTenant,
} from "onceward";
import { postgres } from "onceward/postgres";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { query } from "../harness/database.js";
import { gate, rejection } from "../harness/expect.js";
import { behindProxies, freshUrls, holders, type Proxies, publishedInBoth } from "./databases.js";
import {
  BOTH,
  type Body,
  inTransaction,
  NEITHER,
  readBoth,
  start,
  transactions,
  type Urls,
  writingBoth,
} from "./transfers.js";

class TwoPhaseNeighbours {
  @JdbcTransaction()
  async local(body: () => Promise<unknown>): Promise<void> {
    await body();
  }

  @ResourceTransaction({ policy: "other" })
  async underOtherPolicy(): Promise<void> {}
}

const neighbours = new TwoPhaseNeighbours();
const [OWNER, CLERK] = ["owner", "clerk"].map((role) => `${role}_${randomBytes(4).toString("hex")}`);
const failure = new Error("The body's own error.");
let urls: Urls;
let proxies: Proxies;
let runtime: Runtime;
let key: string;

test.before(async () => {
  urls = await freshUrls();
  // The source is reached as an ordinary role, which can finish only what it has prepared itself.
  await query(
    urls.source,
    `
    create role ${OWNER} login; create role ${CLERK}; grant ${CLERK} to ${OWNER};
    grant create on database ${new URL(urls.source).pathname.slice(1)} to ${OWNER};
    create table ledger (entry text unique deferrable initially deferred, author text default current_user, checker text);
    grant all on ledger to ${CLERK};
    create function note_checker() returns trigger language plpgsql as
      'begin update ledger set checker = current_user where entry = new.entry; return null; end';
    create constraint trigger checked after insert on ledger initially deferred for each row execute function note_checker()`,
  );
  proxies = await behindProxies({ ...urls, source: urls.source.replace("postgres@", `${OWNER}@`) });
  const source = postgres({ connectionString: proxies.urls.source });
  runtime = await start(
    { ...proxies.urls, source },
    {
      transactions: { source: { database: source } },
      resourceTransactions: { other: { coordinator: source, participants: { source } } },
    },
  );
});
test.before.each(() => {
  key = randomUUID();
});
test.after.each(async () => assert.equal(await holders(urls), []));
test.after(async () => {
  await runtime.close();
  await proxies.close();
});

const ledgerOf = (current: ResourceContext) => current.connection<any>("source");
const enter = (current: ResourceContext) => ledgerOf(current).insertInto("ledger").values({ entry: key }).execute();
const entries = () => query(urls.source, "select author, checker from ledger where entry = $1", [key]);

/** Runs `body` after writing to both participants, and checks that the call rejects with nothing published. */
async function rolledBack(body: Body, type?: Parameters<typeof rejection>[1]): Promise<any> {
  let id = "";
  const error = await rejection(
    inTransaction(async (current) => {
      id = await writingBoth(key)(current);
      await body(current);
    }),
    type,
  );
  assert.equal(await publishedInBoth(urls, key), NEITHER);
  assert.equal(await runtime.resourceTransactions().status(id), { state: "aborted" });
  return error;
}

/** The error of an operation that must doom the transaction even though the body catches it. */
async function dooming(operation: Body): Promise<any> {
  let refusal: unknown;
  const error = await rolledBack(async (current) => {
    refusal = await rejection((async () => operation(current))());
  }, TransactionRolledBackError);
  assert.is(error.cause, refusal);
  return refusal;
}

test("reads see staged writes and deletes, which nobody else sees before the commit", async () => {
  await inTransaction(async (current) => {
    assert.is(await current.read("source", key), undefined);
    await current.write("source", key, "first");
    await current.delete("source", key);
    assert.is(await current.read("source", key), undefined);
    await writingBoth(key)(current);
    assert.equal(await readBoth(key), BOTH);
    assert.equal(await publishedInBoth(urls, key), NEITHER);
  });
  assert.equal(await publishedInBoth(urls, key), BOTH);

  await inTransaction((current) => Promise.all([current.delete("source", key), current.delete("source", "absent")]));
  assert.equal(await publishedInBoth(urls, key), [undefined, "received"]);
  assert.equal(await query(urls.source, "select from onceward.resources where key = ''"), []);
});

test("keys and values stay text", async () => {
  const texts = ["'); drop table ledger; --", '{"a",NULL}\\', "null", "naïve 🏦\n", "🏦".repeat(1024)];
  const pairs = [...texts.map((text) => [text, text]), [key, ""]];
  await inTransaction((current) => Promise.all(pairs.map(([name, value]) => current.write("source", name, value))));
  const values = await inTransaction((current) => Promise.all(pairs.map(([name]) => current.read("source", name))));
  assert.equal(values, [...texts, ""]);
});

test("values are kept per tenant", async () => {
  await withTenant("a", () => inTransaction(writingBoth(`b${key}`)));
  await withTenant("b", () => inTransaction((current) => current.delete("source", `b${key}`)));
  assert.equal(await withTenant("a", () => readBoth(`b${key}`)), BOTH);
  assert.equal(await withTenant("b", () => readBoth(`b${key}`)), NEITHER);
  assert.equal(await withTenant("ab", () => readBoth(key)), NEITHER);
  assert.equal(await readBoth(`b${key}`), NEITHER);
});

test("another tenant can neither use nor join a transaction", async () => {
  assert.instance(
    await dooming((current) => withTenant("b", () => current.read("source", key))),
    TransactionBoundaryError,
  );
  const refusal = await rolledBack(() => withTenant("b", () => readBoth(key)), TransactionBoundaryError);
  assert.match(refusal.message, "another tenant's");
});

test("a body's error passes through, and rolls back", async () => {
  assert.is(await rolledBack(() => Promise.reject(failure)), failure);
});

test("setRollbackOnly rolls back, and the call rejects", async () => {
  const error = await rolledBack(async (current) => current.setRollbackOnly(), TransactionRolledBackError);
  assert.match(error.message, "setRollbackOnly()");
});

test("an unregistered participant is named, and dooms the transaction", async () => {
  const operations: Body[] = [
    (current) => current.write("sorce", key, ""),
    async (current) => current.connection("sorce"),
  ];
  for (const operation of operations) {
    const refusal = await dooming(operation);
    assert.instance(refusal, InvalidArgumentError);
    assert.is(refusal.message, '"sorce" is not a participant of policy "default" (it has "source", "destination").');
  }
});

test("a bad key or value is refused, and dooms the transaction", async () => {
  for (const bad of [" ", "a\0", "\ud800", "k".repeat(1025), undefined, 7] as any[]) {
    assert.instance(await dooming((current) => current.read("source", bad)), InvalidArgumentError);
  }
  for (const bad of ["a\0", "\ud800", null, 7, {}] as any[]) {
    assert.instance(await dooming((current) => current.write("source", key, bad)), InvalidArgumentError);
  }
});

test("a value can be 16 MiB, and no more", async () => {
  const largest = "é".repeat(8 * 1024 * 1024);
  assert.instance(await dooming((current) => current.write("source", key, `${largest}.`)), LimitExceededError);
  await inTransaction((current) => current.write("source", key, largest));
  assert.ok((await inTransaction((current) => current.read("source", key))) === largest);
});

test("a transaction can make 100,000 operations, and no more", async () => {
  const refused: number[] = [];
  const overrun = inTransaction((current) => {
    const reads = Array.from({ length: 100_001 }, (_, index) =>
      current.read("source", key).catch((error) => {
        if (error instanceof LimitExceededError) refused.push(index);
      }),
    );
    return reads[100_000];
  });
  await rejection(overrun, TransactionRolledBackError);
  assert.equal(refused, [100_000]);
});

test("only the participants that were used take part", async () => {
  proxies.destination.sent = [];
  await inTransaction(async (current) => {
    current.connection("destination");
    await current.write("source", key, "sent");
  });
  assert.not.match(proxies.destination.sent.join(), /begin|prepare transaction/);
  assert.equal(await publishedInBoth(urls, key), ["sent", undefined]);

  const id = await inTransaction(async (current) => current.transactionId());
  assert.equal(await runtime.resourceTransactions().status(id), { state: "committed" });
});

test("the application's tables commit and roll back with the rest", async () => {
  await rolledBack((current) => enter(current).then(() => current.setRollbackOnly()));
  assert.equal(await entries(), []);
  await inTransaction((current) => Promise.all([enter(current), writingBoth(key)(current)]));
  assert.equal(await entries(), [{ author: OWNER, checker: OWNER }]);
  assert.equal(await publishedInBoth(urls, key), BOTH);
});

test("a connection cannot end its own part", async () => {
  for (const text of ["commit", "prepare transaction 'mine'", "set role postgres"]) {
    await rolledBack((current) => sql.raw(text).execute(ledgerOf(current)), TransactionBoundaryError);
  }
});

test("a failed statement that the body catches keeps the other participant from committing", async () => {
  // The server accepts an empty statement even in a failed transaction.
  for (const after of [[], [""]]) {
    await rolledBack(async (current) => {
      await rejection(sql`select 1 / 0`.execute(ledgerOf(current)));
      for (const text of after) await sql.raw(text).execute(ledgerOf(current));
    }, TransactionRolledBackError);
  }
});

test("a participant that refuses to prepare keeps the other from committing", async () => {
  const deferred = await rolledBack((current) => enter(current).then(() => enter(current)), TransactionRolledBackError);
  assert.is(deferred.cause.code, "23505");
  const notifying = await rolledBack(
    (current) => sql`notify ledger`.execute(ledgerOf(current)),
    TransactionRolledBackError,
  );
  assert.match(notifying.message, /participant "source" could not prepare.*NOTIFY/);
});

test("a connection that is lost in the body is an error of Onceward's, and dooms the transaction", async () => {
  const refusal = await dooming((current) => {
    void proxies.destination.loseRequest(/read_resource/);
    return current.read("destination", key);
  });
  assert.instance(refusal, StoreUnavailableError);
  assert.match(refusal.message, '"destination"');
});

test("SET LOCAL ROLE holds for the application's statements and deferred triggers, and the commit still works", async () => {
  await inTransaction(async (current) => {
    await sql`set local role ${sql.id(CLERK)}`.execute(ledgerOf(current));
    await writingBoth(key)(current);
    await enter(current);
  });
  assert.equal(await entries(), [{ author: CLERK, checker: CLERK }]);
  assert.equal(await publishedInBoth(urls, key), BOTH);
});

test("nested calls join, and one that throws dooms the whole", async () => {
  const ids = await inTransaction(async (current) => [current.transactionId(), await inTransaction(writingBoth(key))]);
  assert.is(ids[0], ids[1]);
  key = randomUUID();
  assert.is(await dooming(() => inTransaction(() => Promise.reject(failure))), failure);
});

test("no other kind of transaction, policy or pool mixes with it", async () => {
  await rolledBack(() => neighbours.local(async () => {}), TransactionBoundaryError);
  await rolledBack(() => neighbours.underOtherPolicy(), TransactionBoundaryError);
  await rolledBack(async () => managedTransaction("other").get(), TransactionBoundaryError);
  await rolledBack(async () => managedConnection("source").getOrPool(), TransactionBoundaryError);
  await rejection(
    neighbours.local(() => readBoth(key)),
    TransactionBoundaryError,
  );
  assert.throws(
    () => transactions.get(),
    (error) => error instanceof TransactionBoundaryError,
  );
});

test("the context cannot be serialized", async () => {
  await inTransaction(async (current) => {
    assert.throws(
      () => JSON.stringify({ current }),
      (error) => error instanceof TransactionBoundaryError,
    );
    assert.throws(() => structuredClone(current));
  });
});

test("nothing works once the body has settled", async () => {
  const settled = gate();
  const late = await inTransaction(async (current) => {
    const db = ledgerOf(current);
    const uses = [
      () => current.write("destination", key, "late"),
      () => db.insertInto("ledger").values({ entry: key }).execute(),
      () => current.setRollbackOnly(),
      () => transactions.get(),
      () => inTransaction(writingBoth(key)),
    ];
    return uses.map((use) => rejection(settled.opened.then<unknown>(use), TransactionClosedError));
  });
  settled.open();
  await Promise.all(late);
  assert.equal(await publishedInBoth(urls, key), NEITHER);
  assert.equal(await entries(), []);
});

test("callbacks run after the outcome, and can begin a transaction of their own", async () => {
  const seen: unknown[] = [];
  const noting = async () => {
    afterCommit(async () => seen.push(["committed", await readBoth(key)]));
    afterRollback(async () => seen.push(["rolled back", await readBoth(key)]));
  };
  await rolledBack(() => noting().then(() => Promise.reject(failure)));
  await inTransaction((current) => writingBoth(key)(current).then(noting));
  assert.equal(seen, [
    ["rolled back", NEITHER],
    ["committed", BOTH],
  ]);
});

test.run();
