import {
  afterCommit,
  afterRollback,
  CommitUnknownError,
  Deduplicated,
  type IdempotencyKey,
  JdbcTransaction,
  KeyConflictError,
  OutcomeUnknownError,
  TransactionBoundaryError,
  TransactionRolledBackError,
} from "onceward";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { rejection } from "../harness/expect.js";
import { LEVELS, Ledger, raise, sql, write } from "../transactions/ledger.js";

class Declined extends Error {
  reason = "no funds";
}
class Busy extends Error {}

const errors = { finalErrors: [Declined], retryableErrors: [Busy] };
const ledger = new Ledger(test, () => ({
  deduplication: { rows: { effects: "transactional", ...errors }, outside: errors },
}));
const boom = new Error("boom");
const throwing = (error: Error) => () => write("lost").then(() => Promise.reject(error));

/** What the next bodies do, since a function cannot be an argument. */
let script: (() => Promise<unknown>)[] = [];
let runs = 0;
test.before.each(() => {
  script = [];
  runs = 0;
});

async function perform(name: string): Promise<string> {
  runs++;
  await script.shift()?.();
  return await write(name);
}

class CommandLedger {
  @JdbcTransaction({ policy: "retrying" })
  @Deduplicated({ policy: "rows" })
  async transactional(id: IdempotencyKey, name = "a"): Promise<string> {
    return await perform(`${name}${id}`);
  }

  @Deduplicated({ policy: "rows" })
  async inCallers(id: IdempotencyKey): Promise<string> {
    return await perform(id);
  }

  @JdbcTransaction({ policy: "retrying" })
  @Deduplicated({ policy: "outside" })
  async external(id: IdempotencyKey): Promise<string> {
    return await perform(id);
  }

  @Deduplicated({ policy: "outside" })
  async charge(id: IdempotencyKey): Promise<string> {
    return `${id} ${++runs}`;
  }
}
const service = new CommandLedger();

test("transactional: it runs once, and other arguments are a conflict", async () => {
  assert.equal([await service.transactional("1"), await service.transactional("1")], ["a1", "a1"]);
  await rejection(service.transactional("1", "b"), KeyConflictError);
  assert.equal([runs, await ledger.names()], [1, ["a1"]]);
  const { state, key } = await ledger.runtime.deduplication("rows").status("CommandLedger.transactional", "1");
  assert.equal([state, key], ["completed", "1"]);
});

test("transactional: other arguments are a conflict in the same transaction too, and doom nothing", async () => {
  const twice = () =>
    Promise.all([service.transactional("1"), rejection(service.transactional("1", "b"), KeyConflictError)]);
  await ledger.transaction(twice, "retrying");
  assert.equal(await ledger.names(), ["a1"]);
});

test("transactional: any other error frees the key, and a conflict is retried", async () => {
  script = [throwing(boom), () => raise("40001")];
  assert.is(await rejection(service.transactional("1")), boom);
  assert.is(await service.transactional("1"), "a1");
  assert.equal([runs, await ledger.names()], [3, ["a1"]]);
});

test("transactional: a caller's rollback frees the key, and it needs a transaction", async () => {
  for (const level of LEVELS) {
    await rejection(ledger.transaction(() => service.inCallers(level).then(throwing(boom)), level));
    await ledger.transaction(() => service.inCallers(level), level);
  }
  await rejection(service.inCallers("1"), TransactionBoundaryError);
  assert.equal(await ledger.names(), [...LEVELS]);
});

test("transactional: a final error is recorded without the body's writes, records or afterCommit", async () => {
  const seen: string[] = [];
  const declined = new Declined("declined");
  script = [
    async () => {
      afterCommit(() => seen.push("commit"));
      afterRollback(() => seen.push("rollback"));
      await ledger.runtime.execute({ scope: "s", key: "k", completion: "join-transaction" }, () => write("lost"));
      await sql("select 1 / 0").catch(() => Promise.reject(declined));
    },
  ];
  assert.is(await rejection(service.transactional("1")), declined);
  const replayed = await rejection(service.transactional("1"), Declined);
  assert.equal([replayed.message, replayed.reason], ["declined", "no funds"]);
  assert.equal([runs, seen, await ledger.names(), await ledger.records()], [1, ["rollback"], [], ["failed"]]);
});

test("transactional: a final error leaves its caller's transaction free to commit", async () => {
  script = [throwing(new Declined())];
  await ledger.transaction(async () => {
    await Promise.all([write("before"), rejection(service.inCallers("1"), Declined), service.inCallers("2")]);
    await rejection(service.inCallers("1"), Declined);
  });
  assert.equal([runs, await ledger.names(), await ledger.records()], [2, ["before", "2"], ["completed", "failed"]]);
});

test("transactional: after a lost reply to COMMIT, the duplicate replays", async () => {
  void ledger.proxy.loseReplyTo(/complete_joined/);
  await rejection(service.transactional("1"), CommitUnknownError);
  assert.equal([await service.transactional("1"), runs], ["a1", 1]);
});

test("external: it is recorded once its transaction has committed", async () => {
  script = [async () => assert.equal(await ledger.records(), ["running"])];
  assert.equal([await service.external("1"), await service.external("1"), runs], ["1", "1", 1]);
});

test("external: a rollback of the transaction that it used leaves the outcome unknown", async () => {
  const rollbacks = {
    callers: (id) => ledger.transaction(() => service.external(id).then(throwing(boom)), "serializable"),
    savepoint: (id) =>
      ledger.transaction(
        () =>
          rejection(ledger.transaction(() => service.external(id).then(throwing(boom)), "savepoint")).then(
            throwing(boom),
          ),
        "serializable",
      ),
    doomed: (id) => {
      script = [() => rejection(ledger.transaction(throwing(boom)))];
      return service.external(id);
    },
  };
  for (const [id, rollBack] of Object.entries(rollbacks)) {
    await rejection(rollBack(id));
    await rejection(service.external(id), OutcomeUnknownError);
  }
  assert.equal([runs, await ledger.names(), await ledger.records()], [3, [], ["unknown", "unknown", "unknown"]]);
});

test("external: its own policy's retries never run it again", async () => {
  script = [() => raise("40001")];
  assert.is((await rejection(service.external("1"))).code, "40001");
  await rejection(service.external("1"), OutcomeUnknownError);
  assert.is(runs, 1);
});

test("external: a caller's retries replay it, or stop at its unknown outcome", async () => {
  let attempts = 0;
  const conflictOnce = async (result: string) => (++attempts % 2 === 1 ? await raise("40001") : result);
  assert.is(await ledger.transaction(() => service.charge("1").then(conflictOnce), "retrying"), "1 1");
  await rejection(
    ledger.transaction(() => service.external("2").then(conflictOnce), "retrying"),
    OutcomeUnknownError,
  );
  assert.is(runs, 2);
});

test("external: a final error stands and a retryable one frees the key, though both roll back", async () => {
  script = [throwing(new Declined()), throwing(new Declined()), throwing(new Declined()), throwing(new Busy())];
  await rejection(service.external("own"), Declined);
  await rejection(ledger.transaction(() => service.external("wrapped").catch(() => Promise.reject(boom)), "retrying"));
  await rejection(
    ledger.transaction(() => rejection(service.external("swallowed")), "retrying"),
    TransactionRolledBackError,
  );
  for (const id of ["own", "wrapped", "swallowed"]) await rejection(service.external(id), Declined);
  await rejection(service.external("1"), Busy);
  assert.equal([await service.external("1"), runs, await ledger.names()], ["1", 5, ["1"]]);
});

test("external: a lost reply to COMMIT leaves the outcome unknown", async () => {
  void ledger.proxy.loseReplyTo(/commit\0/);
  await rejection(service.external("1"), CommitUnknownError);
  await rejection(service.external("1"), OutcomeUnknownError);
  assert.is(runs, 1);
});

test("external: a transaction that cannot begin frees the key, since the body never ran", async () => {
  for (let attempts = 0; attempts < 3; attempts++) void ledger.proxy.loseRequest(/begin isolation/);
  assert.is((await rejection(service.external("1"))).code, "STORE_UNAVAILABLE");
  assert.equal([await service.external("1"), runs], ["1", 1]);
});

test.run();
