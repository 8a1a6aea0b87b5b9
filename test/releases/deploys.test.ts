/** The released build and this checkout's, as processes of one app on the same databases. */
import { deepStrictEqual as equal, ok } from "node:assert/strict";
import { suite } from "uvu";
import { ROOT } from "../harness/paths.js";
import { releasedBuild } from "../harness/released.js";
import type { Urls } from "../two-phase/transfers.js";
import { type InDoubt, leaveInDoubt, recover } from "./in-doubt.js";
import { type App, type Call, compileApp, Instance } from "./instance.js";
import {
  assertAnswers,
  assertDuplicate,
  assertRefused,
  ENCRYPTED,
  emptyDatabases,
  IMPATIENT,
  KINDS,
  newCall,
  ranOnce,
  type Stored,
  storeEveryKind,
} from "./records.js";

const RACES_PER_KIND = 8;

const compiled = Promise.all([releasedBuild().then(compileApp), compileApp(ROOT)]);
const apps = {} as Record<"released" | "current", App>;
let urls: Urls;
/** Every finished record on the databases. The last test of each suite has the released build answer them all. */
let records: Stored[];

function scenario(name: string) {
  const it = suite(name);
  it.before(async () => {
    [apps.released, apps.current] = await compiled;
    urls = await emptyDatabases();
    records = [];
  });
  return it;
}

async function storeWith(app: App, setup = {}): Promise<Stored[]> {
  await using instance = await Instance.start(app, urls, setup);
  const stored = await storeEveryKind(instance);
  records.push(...stored);
  return stored;
}

async function releasedBuildRestarts(): Promise<void> {
  await using released = await Instance.start(apps.released, urls, ENCRYPTED);
  ok(records.length > KINDS.length);
  await assertAnswers(released, urls, [...records, ...(await storeEveryKind(released))]);
}

{
  const it = scenario("after an upgrade");
  const leased = [newCall("json"), newCall("deduplicated"), newCall("http")];
  const lapsed = { idempotent: newCall("json"), deduplicated: newCall("deduplicated") };
  let lapsedOperationId: string;
  let sealed: Stored[];
  let inDoubt: InDoubt[];
  let current: Instance;

  async function dieRunning(calls: Call[], setup = {}) {
    await using owner = await Instance.start(apps.released, urls, setup);
    return await Promise.all(calls.map((call) => owner.hold(call)));
  }

  it.before(async () => {
    await storeWith(apps.released);
    sealed = await storeWith(apps.released, ENCRYPTED);
    await dieRunning(leased);
    const [{ operationId }] = await dieRunning(Object.values(lapsed), { idempotency: { defaultLease: "PT1S" } });
    lapsedOperationId = operationId;
    inDoubt = [await leaveInDoubt(apps.released, urls, false), await leaveInDoubt(apps.released, urls, true)];
    current = await Instance.start(apps.current, urls, ENCRYPTED);
  });
  it.after(() => current?.[Symbol.asyncDispose]());

  it("this build answers records of every kind, and runs no body", () => assertAnswers(current, urls, records));

  it("an encrypted record stays shut without its key", async () => {
    await using keyless = await Instance.start(apps.current, urls);
    const { call } = sealed.find(({ call }) => call.kind === "json")!;
    assertRefused(call, await keyless.call(call), /replay.unavailable/i);
  });

  it("a killed owner's lease holds its key", async () => {
    await using impatient = await Instance.start(apps.current, urls, IMPATIENT);
    for (const call of leased) assertRefused(call, await impatient.call(call), /in.flight/i);
  });

  it("once that lease has ended, an idempotent call runs again as the same operation", async () => {
    const { operationId, finish } = await current.hold(lapsed.idempotent);
    equal(operationId, lapsedOperationId);
    records.push(ranOnce(lapsed.idempotent, await finish()));
  });

  it("this build reconciles the outcomes that an error or a death left unknown", async () => {
    const thrown = records.find(({ call }) => call.kind === "unknown")!;
    records.splice(records.indexOf(thrown), 1);
    for (const call of [thrown.call, lapsed.deduplicated]) {
      assertRefused(call, await current.call(call), /outcome.unknown/i);
      equal(await current.ask("resolveUnknown", { ...call, value: "found" }), true);
      const answer = await current.call(call);
      equal(answer, { runs: 0, value: "found" });
      records.push({ call, first: answer });
    }
  });

  it("this build finishes the transactions that were in doubt, before the decision and after it", async () => {
    for (const transaction of inDoubt) records.push(await recover(apps.current, transaction));
  });

  it("the released build restarts, and answers everything", async () => {
    records.push(...(await storeEveryKind(current)));
    await current[Symbol.asyncDispose]();
    await releasedBuildRestarts();
  });

  it.run();
}

{
  const it = scenario("side by side");
  const serving = {} as Record<keyof typeof apps, Instance>;
  const stopBoth = async () =>
    void (await Promise.all(Object.values(serving).map((each) => each[Symbol.asyncDispose]())));

  it.before(async () => {
    serving.released = await Instance.start(apps.released, urls, ENCRYPTED);
    // Its connections and prepared statements are then older than anything that this build does to the schema.
    records.push(...(await storeEveryKind(serving.released)));
    serving.current = await Instance.start(apps.current, urls, ENCRYPTED);
  });
  it.after(stopBoth);

  it("the builds race for keys of every kind, and each key runs once", async () => {
    const { released, current } = serving;
    const race = async (call: Call, rivals: Instance[]) => {
      const answers = await Promise.all(rivals.map((rival) => rival.call(call)));
      const [first, ...duplicates] = answers.sort((left, right) => right.runs - left.runs);
      const record = ranOnce(call, first);
      for (const duplicate of duplicates) assertDuplicate(record, duplicate);
      records.push(record);
    };
    for (let round = 0; round < RACES_PER_KIND; round++) {
      const pair = round % 2 ? [released, current] : [current, released];
      await Promise.all(KINDS.map((kind) => race(newCall(kind), [...pair, ...pair])));
    }
  });

  for (const [one, other] of [
    ["released", "current"],
    ["current", "released"],
  ] as const) {
    it(`the ${other} build replays the ${one} one's records of every kind`, async () => {
      const stored = await storeEveryKind(serving[one]);
      await assertAnswers(serving[other], urls, stored);
      records.push(...stored);
    });

    it(`the ${other} build waits for the ${one} one's running calls`, async () => {
      await using impatient = await Instance.start(apps[other], urls, IMPATIENT);
      const waitFor = async (call: Call) => {
        const { finish } = await serving[one].hold(call);
        const waiting = serving[other].call(call);
        // The body goes on only after a duplicate that came later has waited in vain.
        assertRefused(call, await impatient.call(call), /in.flight/i);
        const record = ranOnce(call, await finish());
        assertDuplicate(record, await waiting);
        records.push(record);
      };
      await Promise.all(KINDS.map((kind) => waitFor(newCall(kind))));
    });

    it(`the ${other} build recovers the ${one} one's transactions, before the decision and after it`, async () => {
      for (const isDecided of [false, true]) {
        records.push(await recover(apps[other], await leaveInDoubt(apps[one], urls, isDecided)));
      }
    });
  }

  it("the released build restarts, and answers everything", async () => {
    await stopBoth();
    await releasedBuildRestarts();
  });

  it.run();
}

{
  const it = scenario("on databases that this build created");

  it("the released build starts, and answers everything", async () => {
    await storeWith(apps.current);
    await storeWith(apps.current, ENCRYPTED);
    await releasedBuildRestarts();
  });

  it.run();
}
