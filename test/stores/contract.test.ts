import { deepStrictEqual as equal } from "node:assert/strict";
import { randomUUID } from "node:crypto";
import fc from "fast-check";
import type { Store } from "onceward";
import { embedded } from "onceward/embedded";
import { memory } from "onceward/memory";
import { postgres } from "onceward/postgres";
import { suite, test } from "uvu";
import { freshDatabase } from "../harness/database.js";
import { type Capabilities, capabilitiesOf } from "./capabilities.js";
import { attempt, HOUR, type Records, SCHEMA, withLease } from "./contract.js";
import { contractCases } from "./contract-cases.js";
import { STORES, temporaryFolder } from "./stores.js";

function holdToContract(name: string, open: () => Store | Promise<Store>, lacks?: "secondHandle") {
  const it = suite(`the ${name} store`);
  for (const { name, needs, run } of contractCases(open)) if (!lacks || !needs.includes(lacks)) it(name, run);
  it.run();
}

const inMemory = memory();
const database = freshDatabase();
const dataDir = temporaryFolder();

holdToContract("memory", () => inMemory);
holdToContract("postgres", async () => postgres({ connectionString: await database }));
// An embedded database locks its folder.
holdToContract("embedded", () => embedded({ dataDir }), "secondHandle");

/** Sends each claim and settlement in a batch with others, since a lone one takes a path of its own. */
function crowded(records: Records) {
  const amid =
    (name): any =>
    async (mine, settlement) => {
      const others = [1, 2].map(() => records[name](attempt(randomUUID()), settlement));
      return (await Promise.all([...others, records[name](mine, settlement)]))[2];
    };
  return { claim: amid("claim"), settle: amid("settle"), renew: (mine) => records.renew(mine) };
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

  async function play(
    store: Records,
    kind: string,
    steps,
    records: Pick<Records, "claim" | "renew" | "settle"> = store,
  ) {
    const { purge, inspection } = capabilitiesOf(store) as Capabilities;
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
        await purge(1000);
      } else if (action === "renew" && mine) {
        answers.push(await records.renew(withLease(mine, lease)));
      } else if (action === "settle" && unsettled.delete(mine)) {
        answers.push(await records.settle(mine, { state, payload }));
      } else if (kind === "deduplicated" && action === "reconcile" && mine && state !== "unknown") {
        answers.push(await inspection.reconcile(id, mine.owner, { state, payload }, ttl));
      } else if (kind === "deduplicated") {
        const record = await inspection.inspect(id);
        const listed = await inspection.listUnknown({ namespace: space, olderThan: 0 }, undefined, 10);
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
        equal(await play(both[1], kind, steps, crowded(both[1])), expected);
      }),
      { seed: 1, numRuns: 250 },
    );
  } finally {
    await Promise.all(stores.map((store) => store.close()));
  }
});

test.run();
