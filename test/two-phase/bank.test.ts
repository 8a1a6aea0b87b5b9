import { test } from "uvu";
import * as assert from "uvu/assert";
import { eventually } from "../harness/expect.js";
import { Worker } from "../harness/worker.js";
import { ACCOUNTS, draw, makeTransfer, transferOf } from "./bank.js";
import { behindProxies, nonePrepared, separateClusters } from "./databases.js";
import { AFTER_DECISION, BEFORE_DECISION, COMMIT, COMPLETE, PREPARE, reach, STAKE, type Step } from "./steps.js";
import { inTransaction, type Urls, withRuntime } from "./transfers.js";

const SEED = Number(process.env.BANK_SEED ?? 1);
const KILLS_PER_TELLER = Number(process.env.BANK_KILLS ?? 3);
const TELLERS = [
  ["a", "b", "c"],
  ["d", "e", "f"],
];
const STEPS: Step[] = [
  { source: { after: PREPARE } },
  { destination: { before: PREPARE } },
  { store: { after: STAKE } },
  BEFORE_DECISION,
  AFTER_DECISION,
  { source: { after: COMMIT } },
  { destination: { before: COMMIT } },
  { store: { before: COMPLETE } },
];

function balances(): Promise<Record<string, number>> {
  return inTransaction(async (current) => {
    const found = {};
    for (const participant of ["source", "destination"]) {
      for (const account of ACCOUNTS)
        found[`${participant} ${account}`] = Number((await current.read(participant, account)) ?? 0);
    }
    return found;
  });
}

/** One lane is stopped at a step that the seed picks. The teller's other lanes are wherever they happen to be. */
async function runAndKill(urls: Urls, lanes: string[], round: number): Promise<void> {
  const [step, count] = draw(SEED, lanes, round);
  const proxies = await behindProxies(urls);
  const teller = new Worker(require.resolve("./teller.js"), { urls: proxies.urls, seed: SEED, lanes });
  for (let made = 0; made < 5 + (count % 20); made++) await teller.next("transferred");
  await reach(proxies, STEPS[step % STEPS.length]);
  await teller.kill();
  await proxies.close();
}

test(`concurrent transfers under random kills keep the total, and each happens once (seed ${SEED})`, async () => {
  const { urls, remove } = await separateClusters();
  await withRuntime(urls, { isEager: true }, async (runtime) => {
    const shifts = TELLERS.map(async (lanes) => {
      for (let round = 0; round < KILLS_PER_TELLER; round++) {
        await runAndKill(urls, lanes, round);
        assert.is(
          Object.values(await balances()).reduce((sum, balance) => sum + balance),
          0,
        );
      }
    });
    await Promise.all(shifts);

    // Each lane is replayed up to the first transfer that had not committed, which is then made.
    const expected = Object.fromEntries(Object.keys(await balances()).map((account) => [account, 0]));
    for (const lane of TELLERS.flat()) {
      for (let index = 0, isNew = false; !isNew; index++) {
        const transfer = transferOf(SEED, lane, index);
        isNew = await makeTransfer(transfer);
        for (const [participant, account] of Object.entries(transfer.accounts))
          expected[`${participant} ${account}`] += transfer.changes[participant];
      }
    }
    assert.equal(await balances(), expected);
    await eventually(() => nonePrepared(urls));
    await eventually(async () => (await runtime.resourceTransactions().listInDoubt()).length === 0);
  }).finally(remove);
});

test.run();
