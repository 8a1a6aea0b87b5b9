import { configure, StoreUnavailableError } from "onceward";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { createLedger } from "../chaos/evidence.js";
import { Cluster } from "../harness/cluster.js";
import { freshDatabase, query } from "../harness/database.js";
import { eventually, rejection } from "../harness/expect.js";
import { FaultProxy } from "../harness/proxy.js";
import { withRuntime } from "../stores/stores.js";
import { callEach, errorsOf, NAMES, patientOptions, replayable } from "./every-annotation.js";

let cluster: Cluster;
let proxies: FaultProxy[];
let urls: string[];

test.before(async () => {
  cluster = await Cluster.start();
  const direct = [cluster.url, await freshDatabase(cluster.url)];
  await createLedger(direct);
  proxies = await Promise.all(direct.map((url) => FaultProxy.start(url)));
  urls = proxies.map(({ url }) => url);
});
test.after(() => cluster.remove());

const OUTAGES = {
  down: { begin: () => cluster.stop(), end: () => cluster.resume() },
  hanging: { begin: () => proxies.map((proxy) => proxy.hang()), end: () => proxies.map((proxy) => proxy.restore()) },
};

const rowCount = async () => (await query(cluster.url, "select from debits")).length;

for (const [name, { begin, end }] of Object.entries(OUTAGES)) {
  test(`a database that is ${name} fails the start, and the same options start later`, async () => {
    const options = patientOptions(urls, { connectionTimeoutMillis: 3000 });
    await begin();
    await rejection(configure(options), StoreUnavailableError);
    await end();
    await (await eventually(() => configure(options))).close();
  });

  test(`while the database is ${name} every call ends in an error, and afterwards all is as before`, async () => {
    await withRuntime(patientOptions(urls, {}, "PT10S"), async () => {
      const before = await callEach(name);
      assert.equal(errorsOf(before), {});
      const rows = await rowCount();

      await begin();
      const during = await callEach();
      await end();
      assert.equal(Object.keys(errorsOf(during)), NAMES);
      assert.equal(
        during.filter(({ ran }) => ran),
        [],
      );
      for (const error of Object.values(errorsOf(during))) {
        assert.match(error, /^(STORE_UNAVAILABLE|HTTP_503|TRANSACTION_TIMEOUT)$/);
      }
      assert.is(await rowCount(), rows);

      assert.equal(replayable(await callEach(name)), replayable(before));
      assert.equal(errorsOf(await callEach()), {});
    });
  });
}

test("close ends although the database hangs", async () => {
  const runtime = await configure(patientOptions(urls));
  assert.equal(errorsOf(await callEach()), {});
  OUTAGES.hanging.begin();
  await runtime.close();
  assert.is(errorsOf(await callEach()).idempotent, "NOT_CONFIGURED");
  await Promise.all(proxies.map((proxy) => proxy.close()));
});

test.run();
