import { createHmac } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { gate } from "../harness/expect.js";
import { ROOT } from "../harness/paths.js";
import { Project } from "../harness/project.js";
import { Ledger } from "../transactions/ledger.js";

const SECRET = "a secret for this test";
const ledger = new Ledger(test);
let queue: any;
let server: any;

/** The page's example, as the reader would copy it. */
function exampleOf(page: string): string {
  const [, code] = /^```ts\n(.*?)^```$/ms.exec(readFileSync(join(ROOT, `docs/${page}.md`), "utf8"))!;
  return readFileSync(join(ROOT, `fixtures/docs/${page}.ts`), "utf8") + code;
}

test.before(async () => {
  const project = new Project({
    "src/queue.ts": exampleOf("recipe-queue-consumer"),
    "src/webhook.ts": exampleOf("recipe-webhook"),
  });
  assert.equal(await project.tspc(), { status: 0, output: "" });
  await ledger.outside.query("create table invoice (order_id text not null); create table payment (like invoice)");
  Object.assign(globalThis, { webhookSecret: SECRET });
  queue = require(project.path("out/queue.js"));
  server = require(project.path("out/webhook.js")).app.listen(0, "127.0.0.1");
  await once(server, "listening");
});
test.before.each(async () => void (await ledger.outside.query("delete from invoice; delete from payment")));
test.after(() => void server.close());

const orders = async (table: string) =>
  (await ledger.outside.query(`select order_id from ${table} order by 1`)).rows.map((row) => row.order_id);

/** Runs `action` while another call holds the key, and then rolls that call back. */
async function whileHeld(scope: string, key: string, action: () => Promise<void>): Promise<void> {
  const [held, done] = [gate(), gate()];
  const hold = () => held.open() ?? done.opened.then(() => Promise.reject(new Error("rolled back")));
  const holder = ledger.runtime.execute({ scope, key }, hold).catch(() => {});
  await held.opened.then(action).finally(done.open);
  await holder;
}

/** Delivers a batch, and gives what became of each message. */
async function deliver(...events: [id: string | undefined, orderId: string | null][]): Promise<string[]> {
  const fates: string[] = [];
  const messages = events.map(([id, orderId], index) => ({
    event: { id, orderId },
    acknowledge: () => (fates[index] = "acknowledged"),
    retryAfter: () => (fates[index] = "later"),
    fail: () => (fates[index] = "failed"),
  }));
  await queue.consumeBatch(messages);
  return fates;
}

test("queue: a batch has one commit, and skips what it or an earlier batch has handled", async () => {
  assert.equal(await deliver(["1", "a"], ["2", "b"], ["1", "a"]), Array(3).fill("acknowledged"));
  assert.is((await ledger.outside.query("select distinct xmin::text from invoice")).rowCount, 1);
  assert.equal(await deliver(["2", "b"], ["3", "c"]), Array(2).fill("acknowledged"));
  assert.equal(await orders("invoice"), ["a", "b", "c"]);
});

test("queue: a bad message fails alone, and one that is running elsewhere comes back later", async () => {
  await whileHeld("Invoices.onPlaced", "4", async () => {
    const fates = await deliver(["1", "a"], ["2", null], [undefined, "c"], ["4", "d"], ["5", "e"]);
    assert.equal(fates, ["acknowledged", "failed", "failed", "later", "acknowledged"]);
  });
  await deliver(["4", "d"]);
  assert.equal(await orders("invoice"), ["a", "d", "e"]);
});

test("queue: a batch whose COMMIT got no reply is written once", async () => {
  const lost = ledger.proxy.loseReplyTo(/complete_joined/);
  assert.equal(await deliver(["1", "a"], ["2", "b"]), Array(2).fill("acknowledged"));
  await lost;
  assert.equal(await orders("invoice"), ["a", "b"]);
});

function post(event: object, { secret = SECRET, ageSeconds = 0, headers = {} } = {}): Promise<Response> {
  const body = JSON.stringify(event, null, 1);
  const timestamp = String(Math.floor(Date.now() / 1000) - ageSeconds);
  const signature = createHmac("sha256", secret).update(`${timestamp}.${body}`).digest("hex");
  return fetch(`http://127.0.0.1:${server.address().port}/webhooks/payments`, {
    method: "POST",
    body,
    headers: { "Content-Type": "application/json", "X-Timestamp": timestamp, "X-Signature": signature, ...headers },
  });
}

test("webhook: a request that is not properly signed uses up no id, and a redelivery books nothing", async () => {
  const faults = [
    { secret: "another" },
    { ageSeconds: 3600 },
    { headers: { "X-Signature": "" } },
    { headers: { "Content-Type": "text/plain" } },
  ];
  for (const fault of faults) assert.is((await post({ id: "1", orderId: "forged" }, fault)).status, 401);
  for (const attempt of [1, 2]) assert.is((await post({ id: "1", orderId: "a", attempt })).status, 204);
  assert.equal(await orders("payment"), ["a"]);
});

test("webhook: a duplicate of a running call is asked to come back", async () => {
  await whileHeld("PaymentEvents.onPaid", "1", async () => {
    const { status, headers } = await post({ id: "1", orderId: "a" });
    assert.equal([status, headers.get("Retry-After")], [503, "1"]);
  });
  assert.is((await post({ id: "1", orderId: "a" })).status, 204);
  assert.equal(await orders("payment"), ["a"]);
});

test.run();
