import { configure, NotConfiguredError, type Runtime, withTenant } from "onceward";
import { suite } from "uvu";
import * as assert from "uvu/assert";
import { eventually, rejection } from "../harness/expect.js";
import { Calls, heldBody } from "../records/calls.js";
import { STORES } from "../stores/stores.js";

for (const kind of ["memory", "postgres"]) {
  const test = suite(`status and purge on ${kind}`);
  let runtime: Runtime;
  test.before.each(async () => {
    runtime = await configure({ store: await STORES[kind]() });
  });
  test.after.each(() => runtime.close());

  async function leaveExpired(count: number) {
    const call = (_, key: number) => runtime.execute({ scope: "brief", key, ttl: "PT0.001S", lease: "PT1S" }, () => {});
    await Promise.all(Array.from({ length: count }, call));
  }

  test("status counts every tenant's records by scope", async () => {
    assert.equal(await runtime.status(), []);
    const calls = new Calls();
    for (const tenant of ["a", "b"]) await withTenant(tenant, () => calls.idempotent(calls.key));
    await rejection(new Calls(() => Promise.reject(new Error("timed out"))).deduplicated(calls.key));
    const held = heldBody();
    const running = new Calls(held.body).idempotent(calls.key);
    await held.started;
    const scopes = await runtime.status().finally(held.finish);
    await running;

    assert.equal(
      scopes.map(({ oldest, bytes, ...counts }) => [counts, oldest instanceof Date, bytes > 0]),
      [
        [{ scope: "Calls.deduplicated", running: 0, completed: 0, failed: 0, unknown: 1 }, true, true],
        [{ scope: "Calls.idempotent", running: 1, completed: 2, failed: 0, unknown: 0 }, true, true],
      ],
    );
  });

  test("purge reports its progress, and spares what has not expired", async () => {
    const calls = new Calls();
    await calls.idempotent(calls.key);
    const progress: number[] = [];
    // The background purge may come first, so the test leaves more until this one has found some.
    const purged = await eventually(async () => {
      await leaveExpired(3);
      await new Promise((resolve) => setTimeout(resolve, 1100));
      return await runtime.purge({ onProgress: (total) => progress.push(total) });
    });
    assert.equal(progress, [purged]);
    await calls.idempotent(calls.key);
    assert.is(calls.runs, 1);
  });

  test("both are refused after close", async () => {
    await runtime.close();
    await rejection(runtime.status(), NotConfiguredError);
    await rejection(runtime.purge(), NotConfiguredError);
  });

  test.run();
}
