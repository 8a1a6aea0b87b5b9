import { ConfigurationError, configure, StoreUnavailableError, TransactionRolledBackError } from "onceward";
import { postgres } from "onceward/postgres";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { Cluster } from "../harness/cluster.js";
import { query } from "../harness/database.js";
import { rejection } from "../harness/expect.js";
import { behindProxies, freshUrls, holders, publishedInBoth } from "./databases.js";
import type { Urls } from "./transfers.js";

let urls: Urls;

/** Loaded late, since its methods need a policy that the first test must do without. */
const transfers = (): typeof import("./transfers.js") => require("./transfers.js");

test.before(async () => {
  urls = await freshUrls();
});

test("two-phase code loads only where a policy is configured", async () => {
  const isLoaded = () => Object.keys(require.cache).some((file) => /dist.runtime.two-phase/.test(file));
  const runtime = await configure({ store: postgres({ connectionString: urls.store }) });
  await runtime.transaction("default", () => runtime.execute({ scope: "two-phase-loading", key: "k" }, () => {}));
  await runtime.close();
  assert.not.ok(isLoaded());
  await transfers().withRuntime(urls, {}, async () => assert.ok(isLoaded()));
});

test("max_prepared_transactions = 0 is a start-up error that names the setting and the participant", async () => {
  const stock = await Cluster.start({ settings: { max_prepared_transactions: "0" } });
  const { faults } = await rejection(transfers().start({ ...urls, destination: stock.url }), ConfigurationError);
  assert.equal(faults, [
    'Participant "destination" of policy "default" has max_prepared_transactions = 0. Set it to the server\'s max_connections, and restart.',
  ]);

  // A coordinator prepares nothing.
  const { withRuntime, inTransaction, writingBoth } = transfers();
  await withRuntime({ ...urls, coordinator: stock.url }, {}, () => inTransaction(writingBoth("stock")));
  await stock.remove();
});

test("a participant with no room for another prepared transaction rolls both back", async () => {
  const full = await Cluster.start({ settings: { max_prepared_transactions: "1" } });
  const places = { ...urls, destination: full.url };
  const { withRuntime, inTransaction, writingBoth, NEITHER } = transfers();
  await query(full.url, "begin; prepare transaction 'occupant'");
  await withRuntime(places, {}, async () => {
    const error = await rejection(inTransaction(writingBoth("full")), TransactionRolledBackError);
    assert.match(error.message, /"destination" could not prepare: maximum number of prepared transactions/);
  });
  assert.equal(await publishedInBoth(places, "full"), NEITHER);
  assert.equal(await holders(places, "onceward"), []);
  await full.remove();
});

test("one database under two names is refused", async () => {
  const error = await rejection(transfers().start({ ...urls, destination: urls.source }), ConfigurationError);
  assert.match(error.message, 'Participant "destination" of policy "default" is the same database as "source"');
});

test("a database that is down or not set up at start-up is named", async () => {
  const proxies = await behindProxies(urls);
  proxies.destination.refuse();
  assert.match(
    (await rejection(transfers().start(proxies.urls), StoreUnavailableError)).message,
    /^Participant "destination"/,
  );
  await proxies.close();

  const { coordinator } = await freshUrls();
  const error = await rejection(transfers().start({ ...urls, coordinator }, { migrate: false }), ConfigurationError);
  assert.match(error.message, /^The coordinator of policy "default": The schema/);
});

test("one server database can be participant, coordinator and store, under a strict default isolation", async () => {
  const { source, destination } = await freshUrls();
  await query(
    source,
    `alter database ${new URL(source).pathname.slice(1)} set default_transaction_isolation = serializable`,
  );
  const { withRuntime, call, writingBoth, BOTH } = transfers();
  const shared = postgres({ connectionString: source, max: 2 });
  const places = { source: shared, coordinator: shared, store: shared, destination };
  await withRuntime(places, { schema: "my-schema" }, async () => {
    const ids = await Promise.all(
      Array.from({ length: 12 }, (_, index) => call("idempotent", `${index % 6}`, writingBoth("shared"))),
    );
    assert.is(new Set(ids).size, 6);
    assert.equal(await transfers().readBoth("shared"), BOTH);
  });
});

test.run();
