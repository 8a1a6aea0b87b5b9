import express from "express";
import type { Runtime } from "onceward";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { minifiedBundle } from "../harness/bundle.js";
import { freshDatabase, query } from "../harness/database.js";
import { gate, rejection } from "../harness/expect.js";
import { listen } from "../harness/listen.js";
import { assertFresh, assertProblem, assertReplay, Client } from "../http/suite/client.js";

/** The copy that is configured. */
let host: typeof import("./bundled/library.js");
/** The copy that only makes calls. */
let guest: typeof import("./bundled/orders.js");
let orders: InstanceType<typeof guest.BundledOrders>;
let runtime: Runtime;
let url: string;

test.before(async () => {
  host = require(await minifiedBundle(require.resolve("./bundled/library.js")));
  guest = require(await minifiedBundle(require.resolve("./bundled/orders.js")));
  orders = new guest.BundledOrders();
  url = await freshDatabase();
  await query(url, "create table entries (name text)");
  runtime = await host.configure({
    store: host.postgres({ connectionString: url }),
    transactions: { savepoint: { nesting: "savepoint" } },
    http: { caller: "shared", maxBodyBytes: 1024 },
  });
});
test.before.each(async () => void (await query(url, "delete from entries; delete from onceward.records")));
test.after(() => runtime.close());

const giving = (value: string) => async () => value;
const mustNotRun = () => Promise.reject(new Error("The body ran again."));
const names = async () => (await query(url, "select name from entries order by 1")).map(({ name }) => name);

async function writeThroughBoth(): Promise<string> {
  for (const [name, copy] of Object.entries({ host, guest })) {
    await copy
      .managedClient()
      .get()
      .query("insert into entries values ($1)", [`${name} client`]);
    await copy
      .managedConnection<any>()
      .get()
      .insertInto("entries")
      .values({ name: `${name} kysely` })
      .execute();
  }
  return "written";
}

test("the bundles hold separate copies", () => {
  assert.is.not(guest.configure, host.configure);
});

test("a method of one copy runs on the runtime of the other", async () => {
  assert.is(await orders.once("key", giving("first")), "first");
  assert.is(await orders.once("key", mustNotRun), "first");
});

test("a savepoint of one copy nests in a transaction of the other", async () => {
  await runtime.transaction("default", async () => {
    await rejection(orders.inSavepoint(() => writeThroughBoth().then(mustNotRun)));
    assert.is(await orders.inSavepoint(writeThroughBoth), "written");
  });
  assert.is((await names()).length, 4);
});

test("a tenant that is set through either copy holds in the other", async () => {
  for (const tenant of ["a", "b"]) {
    const { value } = await guest.withTenant(tenant, () =>
      runtime.execute({ scope: "copies", key: 1 }, giving(tenant)),
    );
    assert.is(value, tenant);
    assert.is(await host.withTenant(tenant, () => orders.once("key", giving(tenant))), tenant);
  }
});

test("both copies write in one transaction, whichever began it", async () => {
  const boom = new Error("boom");
  const failing = () => writeThroughBoth().then(() => Promise.reject(boom));
  assert.is(await rejection(runtime.transaction("default", failing)), boom);
  assert.is(await rejection(orders.joined("key", failing)), boom);
  assert.is(
    await rejection(runtime.transaction("default", () => orders.joined("key", writeThroughBoth).then(failing))),
    boom,
  );
  assert.equal(await names(), []);

  await runtime.transaction("default", () => orders.joined("key", writeThroughBoth));
  assert.is(await orders.joined("key", mustNotRun), "written");
  assert.equal(await names(), ["guest client", "guest kysely", "host client", "host kysely"]);
});

test("both copies see one current operation", async () => {
  const compare = async () => String(host.currentOperation().id === guest.currentOperation().id);
  assert.is((await runtime.execute({ scope: "copies", key: 1 }, compare)).value, "true");
  assert.is(await orders.once("key", compare), "true");
});

test("afterCommit of one copy follows a transaction of the other", async () => {
  const seen: number[] = [];
  const registering = (copy: typeof host) => () => {
    copy.afterCommit(async () => seen.push((await names()).length));
    return writeThroughBoth();
  };
  await runtime.transaction("default", registering(guest));
  await orders.joined("key", registering(host));
  assert.equal(seen, [4, 8]);
});

test("an Express route of one copy is served by the runtime of the other", async () => {
  const app = express().use(express.json());
  app.post("/work", guest.idempotent({ scope: "copies" }), async (request, response) => {
    if (request.body.isBusy) throw new host.InFlightError("busy", 1000);
    await runtime.transaction("default", writeThroughBoth);
    response.status(201).json({ id: host.currentOperation().id });
  });
  app.use((_error, _request, response, _next) => response.status(500).end());
  const server = await listen(app);
  try {
    const client = new Client(server.port);
    assertProblem(await client.send({ body: '{"isBusy":true}' }), 409, "in-flight");
    const first = await client.send({ body: '{"id":9007199254740993}' });
    assertFresh(first);
    assertReplay(await client.send({ body: '{ "id": 9007199254740993 }' }), first);
    // Only the bytes, which the configured copy noted, tell these two numbers apart.
    assertProblem(await client.send({ body: '{"id":9007199254740992}' }), 422, "key-reused");
    assertProblem(await client.send({ body: [Buffer.from("{}".padEnd(2048))] }), 413, "body-too-large");
    assert.is((await names()).length, 4);
  } finally {
    await server.close();
  }
});

test("an error is an instance of its class in either copy, and of no other class", async () => {
  const [entered, done] = [gate(), gate<string>()];
  const options = { scope: "copies", key: 1, waitTimeout: "PT0S" };
  const first = runtime.execute(options, () => entered.open() ?? done.opened);
  await entered.opened;
  const error = await rejection(runtime.execute(options, mustNotRun)).finally(() => done.open("done"));
  await first;

  class OwnError extends guest.InFlightError {}
  for (const copy of [host, guest]) {
    assert.instance(error, copy.InFlightError);
    assert.instance(error, copy.OncewardError);
    assert.instance(new guest.TransactionTimeoutError("late"), copy.TransactionRolledBackError);
    assert.not.instance(error, copy.KeyConflictError);
    assert.not.instance(new guest.TransactionRolledBackError("undone"), copy.TransactionTimeoutError);
  }
  assert.not.instance(error, OwnError);
});

test("every error has its name, although its class has lost it", () => {
  const exported = Object.keys(guest).filter((name) => guest[name].prototype instanceof guest.OncewardError);
  assert.ok(exported.includes("InFlightError"));
  assert.equal(
    exported.map((name) => new guest[name](["fault"], {}).name),
    exported,
  );
});

test("a second configure is refused, through the other copy too", async () => {
  const second = guest.configure({ store: guest.postgres({ connectionString: url }), http: { caller: "shared" } });
  const error = await rejection(
    second.then((unexpected) => unexpected.close()),
    guest.ConfigurationError,
  );
  assert.match(error.message, "already active");
});

test.run();
