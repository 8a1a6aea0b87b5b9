import { deepStrictEqual as equal, ok } from "node:assert/strict";
import { randomUUID } from "node:crypto";
import fc from "fast-check";
import type { Store } from "onceward";
import { suite, test } from "uvu";
import { attempt, completed, HOUR, RELEASED, type Records, SCHEMA, UNKNOWN, withLease } from "./contract.js";
import { STORES } from "./stores.js";

const AT_MOST_ONCE = { kind: "deduplicated", space: "space" };

for (const [name, createStore] of Object.entries(STORES)) {
  const it = suite(`the ${name} store`);
  let store: Store;
  let records: Records;
  let id: string;
  const claimed = async (changes = {}, wanted = id) => {
    const mine = attempt(wanted, changes);
    equal(await records.claim(mine), undefined);
    return mine;
  };
  const seen = async (changes = {}) => (await records.claim(attempt(id, changes)))?.state ?? "free";

  it.before(async () => {
    store = await createStore();
    records = await store.openRecords(SCHEMA);
  });
  it.before.each(() => {
    id = randomUUID();
  });
  it.after(() => store.close());

  it("shows a rival the running claim, and then the result's exact bytes", async () => {
    const fingerprint = randomUUID();
    const mine = await claimed({ fingerprint });
    equal(await records.claim(attempt(id)), { state: "running", fingerprint, payload: null });
    const payload = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));
    ok(await records.settle(mine, { state: "completed", payload }));
    equal(await records.claim(attempt(id)), { state: "completed", fingerprint, payload });
  });

  it("takes each write again after a lost reply", async () => {
    const mine = await claimed();
    equal(await records.claim(mine), undefined);
    ok(await records.settle(mine, completed("a")));
    ok(await records.settle(mine, completed("a")));
    equal(await seen(), "completed");
  });

  it("frees a released key, but never a completed one", async () => {
    await records.settle(await claimed(), RELEASED);
    const second = await claimed();
    await records.settle(second, completed("a"));
    await records.settle(second, RELEASED);
    equal(await records.renew(withLease(second, 0)), false);
    equal(await seen(), "completed");
  });

  it("shuts out the owner of a lease that was taken over", async () => {
    const old = await claimed({ lease: 0 });
    const heir = await claimed();
    equal(await records.renew(old), false);
    equal(await records.settle(old, completed("old")), false);
    await records.settle(old, RELEASED);
    equal(await seen(), "running");
    ok(await records.settle(heir, completed("new")));
    equal(String((await records.claim(attempt(id)))?.payload), "new");
  });

  it("lets a slow owner renew and complete a lease that nobody took", async () => {
    const slow = await claimed({ lease: 0 });
    await records.purge(1000);
    ok(await records.renew(withLease(slow, HOUR)));
    equal(await seen(), "running");
    ok(await records.settle(slow, completed("late")));
  });

  it("keeps an expired lease from a call with another fingerprint", async () => {
    const fingerprint = randomUUID();
    await claimed({ lease: 0, fingerprint });
    equal((await records.claim(attempt(id, { fingerprint: randomUUID() })))?.fingerprint, fingerprint);
    await claimed({ fingerprint });
  });

  it("frees a key whose ttl has passed, before any purge", async () => {
    await records.settle(await claimed({ ttl: 0 }), completed("a"));
    await claimed({ fingerprint: randomUUID() });
  });

  it("purges up to the limit, and only what has expired", async () => {
    await records.purge(1000);
    for (let count = 0; count < 5; count++) {
      await records.settle(await claimed({ lease: 0, ttl: 0 }, randomUUID()), completed("a"));
    }
    await claimed({ ttl: 0 }, randomUUID());
    await claimed({ ...AT_MOST_ONCE, lease: 0, ttl: 0 }, randomUUID());
    await records.settle(await claimed({ ...AT_MOST_ONCE, lease: 0, ttl: 0 }, randomUUID()), UNKNOWN);
    await records.settle(await claimed({ ...AT_MOST_ONCE, lease: 0, ttl: null }, randomUUID()), completed("a"));
    await records.settle(await claimed({ lease: 0 }, randomUUID()), completed("a"));
    equal([await records.purge(3), await records.purge(3), await records.purge(3)], [3, 2, 0]);
  });

  it("never hands on an at-most-once lease, which its slow owner may still complete", async () => {
    const slow = await claimed({ ...AT_MOST_ONCE, lease: 0 });
    equal(await seen(AT_MOST_ONCE), "unknown");
    ok(await records.settle(slow, completed("late")));
    equal(await seen(AT_MOST_ONCE), "completed");
  });

  it("reconciles only that attempt, only while it is unknown, and shuts its owner out", async () => {
    const mine = await claimed(AT_MOST_ONCE);
    equal(await records.reconcile(id, mine.owner, RELEASED, null), false);
    await records.renew(withLease(mine, 0));
    equal(await records.reconcile(id, randomUUID(), RELEASED, null), false);
    ok(await records.reconcile(id, mine.owner, completed("found"), null));
    equal(await records.reconcile(id, mine.owner, RELEASED, null), false);
    equal(await records.settle(mine, completed("late")), false);
    equal(String((await records.claim(attempt(id, AT_MOST_ONCE)))?.payload), "found");
  });

  it("keeps any text as a namespace, tenant and key", async () => {
    const text = `'); drop table records; -- "{NULL}", \\ \n 😀`;
    await claimed({ kind: "deduplicated", space: text, tenant: "NULL", key: text, lease: 0 });
    const [record] = await records.listUnknown({ namespace: text, olderThan: 0 }, undefined, 10);
    equal([record.id, record.namespace, record.tenant, record.key], [id, text, "NULL", text]);
  });

  it("answers each call of a mixed burst with its own record", async () => {
    const ids = Array.from({ length: 400 }, () => randomUUID());
    const mine = await Promise.all(ids.map((each) => claimed({}, each)));
    const endings = ids.map((each, index) => (index % 3 ? completed(each) : RELEASED));
    await Promise.all(mine.map((each, index) => records.settle(each, endings[index])));
    const answers = await Promise.all(ids.map((each) => records.claim(attempt(each))));
    equal(
      answers.map((answer) => answer?.payload ?? null),
      endings.map(({ payload }) => payload),
    );
  });

  it("counts the records that stand, by state", async () => {
    const count = async () => (await records.summarize()).find(({ scope }) => scope === "scope");
    await claimed();
    const before = (await count())!;
    await records.settle(await claimed({}, randomUUID()), completed("kept"));
    await records.settle(await claimed({ ttl: 0 }, randomUUID()), completed("expired"));
    await claimed({ kind: "deduplicated", space: randomUUID(), lease: 0 }, randomUUID());
    const { bytes, ...after } = (await count())!;
    const { running, failed, oldest } = before;
    equal(after, {
      scope: "scope",
      running,
      failed,
      oldest,
      completed: before.completed + 1,
      unknown: before.unknown + 1,
    });
    equal(bytes > before.bytes, true);
  });

  it.run();
}

/** Sends each claim and settlement in a batch with others, since a lone one takes a path of its own. */
function crowded(records: Records): Records {
  const amid = (name) => async (mine, settlement) => {
    const others = [1, 2].map(() => records[name](attempt(randomUUID()), settlement));
    return (await Promise.all([...others, records[name](mine, settlement)]))[2];
  };
  return new Proxy(records, {
    get: (_, name) => (name === "claim" || name === "settle" ? amid(name) : records[name].bind(records)),
  });
}

test("the memory and postgres stores answer any history alike, alone or in batches", async () => {
  const stores = [await STORES.memory(), await STORES.postgres()];
  const both = await Promise.all(stores.map((store) => store.openRecords(SCHEMA)));
  const prints = [randomUUID(), randomUUID()];
  const span = fc.constantFrom(0, HOUR);
  const step = fc.record({
    action: fc.constantFrom("claim", "claim", "renew", "settle", "settle", "reconcile", "purge", "inspect"),
    actor: fc.nat(2),
    lease: span,
    ttl: span,
    fingerprint: fc.constantFrom(prints[0], ...prints),
    state: fc.constantFrom("completed", "failed", "unknown", "released"),
  });

  async function play(records: Records, kind: string, steps) {
    const id = randomUUID();
    const space = randomUUID();
    const latest: any[] = [];
    const unsettled = new Set();
    const answers: unknown[] = [];
    for (const { action, actor, lease, ttl, fingerprint, state } of steps) {
      const payload = state === "released" ? null : Buffer.from(`${answers.length}`);
      const mine = latest[actor];
      if (action === "claim") {
        latest[actor] = attempt(id, { kind, space, lease, ttl, fingerprint });
        unsettled.add(latest[actor]);
        answers.push(await records.claim(latest[actor]));
      } else if (action === "purge") {
        await records.purge(1000);
      } else if (action === "renew" && mine) {
        answers.push(await records.renew(withLease(mine, lease)));
      } else if (action === "settle" && unsettled.delete(mine)) {
        answers.push(await records.settle(mine, { state, payload }));
      } else if (kind === "deduplicated" && action === "reconcile" && mine && state !== "unknown") {
        answers.push(await records.reconcile(id, mine.owner, { state, payload }, ttl));
      } else if (kind === "deduplicated") {
        const record = await records.inspect(id);
        const listed = await records.listUnknown({ namespace: space, olderThan: 0 }, undefined, 10);
        answers.push([record?.state, record?.payload, listed.length]);
      }
    }
    return answers;
  }

  try {
    const history = fc.array(step, { minLength: 8, maxLength: 24 });
    await fc.assert(
      fc.asyncProperty(fc.constantFrom("idempotent", "deduplicated"), history, async (kind, steps) => {
        const expected = await play(both[0], kind, steps);
        equal(await play(both[1], kind, steps), expected);
        equal(await play(crowded(both[1]), kind, steps), expected);
      }),
      { seed: 1, numRuns: 250 },
    );
  } finally {
    await Promise.all(stores.map((store) => store.close()));
  }
});

test.run();
