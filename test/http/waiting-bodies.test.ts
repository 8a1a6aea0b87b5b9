import { gzipSync } from "node:zlib";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { eventually } from "../harness/expect.js";
import { Worker } from "../harness/worker.js";
import { assertFresh, assertProblem, assertReplay, Client, responseTo, type Sent } from "./suite/client.js";

const MIB = 1024 * 1024;
const BUDGET = 64 * MIB;
/** What a few dozen open requests and newly compiled code may take, and less than one body. */
const SLACK = 3 * MIB;
/** Large as bytes, tiny once parsed, and with a number that a parser rounds. */
const BODY = Buffer.from('{"id":9007199254740993}'.padEnd(3.5 * MIB));
const ROUNDS_ALIKE = '{"id":9007199254740992}';
const TWICE_THE_BUDGET = Math.ceil((2 * BUDGET) / BODY.length);

let server: Worker;
let port: number;
let baseline: number;

test.before.each(async () => {
  server = new Worker(require.resolve("./waiting-server.js"));
  port = await server.next("listening");
  assertFresh(await new Client(port).send({ path: "/parsed" }));
  baseline = await command("measure");
});
test.after.each(() => server.kill());

function command(name: "measure" | "proceed" | "restart") {
  server.send("command", name);
  return server.next("done");
}

const held = async () => (await command("measure")) - baseline;
const untilNothingIsHeld = () => eventually(async () => (await held()) < SLACK);

async function assertHoldsUnder(limit: number) {
  const bytes = await held();
  assert.ok(bytes < limit, `${bytes} bytes are held`);
}

/** Sends a whole request, which then waits. */
async function park(client: Client, sent: Sent) {
  const response = client.send({ body: BODY, ...sent, headers: { "x-wait": "yes", ...sent.headers } });
  await server.next("waiting");
  return { response };
}

/** Sends the first `bytes` of a body of no stated length. */
async function begin(client: Client, path: string, bytes: Buffer, headers = {}) {
  const outgoing = client.open({ path, headers: { "x-report": String(bytes.length), ...headers } });
  outgoing.write(bytes);
  await server.next("received");
  return outgoing;
}

async function flood() {
  for (let count = 0; count < TWICE_THE_BUDGET; count++) await begin(new Client(port), "/unanswered", BODY);
}

test("a body is let go when its response ends", async () => {
  for (const _ of [1, 2, 3]) assertFresh(await new Client(port).send({ path: "/unprotected", body: BODY }));
  await assertHoldsUnder(SLACK);
});

test("a body is let go once the check has read it, while its handler runs", async () => {
  for (const _ of [1, 2, 3]) (await park(new Client(port), { path: "/slow-handler" })).response.catch(() => {});
  await assertHoldsUnder(SLACK);
});

test("a body is let go as it passes `maxBodyBytes`, and is still a 413 after a parser", async () => {
  const tooLarge = Buffer.concat([BODY, Buffer.alloc(MIB, " ")]);
  await begin(new Client(port), "/unanswered", tooLarge);
  await assertHoldsUnder(SLACK);
  assertProblem(await new Client(port).send({ path: "/parsed", body: [tooLarge] }), 413, "body-too-large");
});

test("an upload that breaks off is let go", async () => {
  (await begin(new Client(port), "/unanswered", BODY)).destroy();
  await untilNothingIsHeld();
  await assertHoldsUnder(SLACK);
});

test("an upload that stalls is let go", async () => {
  await begin(new Client(port), "/unanswered", BODY);
  await untilNothingIsHeld();
  await assertHoldsUnder(SLACK);
});

for (const [name, sent] of Object.entries({
  plain: {},
  compressed: { body: gzipSync(BODY, { level: 0 }), headers: { "content-encoding": "gzip" } },
})) {
  test(`after slow authentication a ${name} body has been let go, and still counts by its bytes`, async () => {
    const client = new Client(port);
    const { response } = await park(client, { path: "/parsed", ...sent });
    await untilNothingIsHeld();
    await command("proceed");
    const first = await response;
    assertFresh(first);
    assertReplay(await client.send({ path: "/parsed", body: BODY }), first);
    assertProblem(await client.send({ path: "/parsed", body: ROUNDS_ALIKE }), 422, "key-reused");
  });
}

test("a body that decompresses past the limit is a 413 after slow authentication too", async () => {
  const body = gzipSync(Buffer.concat([BODY, Buffer.alloc(MIB, " ")]));
  const { response } = await park(new Client(port), { path: "/parsed", body, headers: { "content-encoding": "gzip" } });
  // Bodies are reduced in order, so once this large one has gone, so has the small one before it.
  const later = await park(new Client(port), { path: "/parsed" });
  await untilNothingIsHeld();
  await command("proceed");
  assertProblem(await response, 413, "body-too-large");
  assertFresh(await later.response);
});

test("a digest that was made under another media type is a 503, not a 422", async () => {
  const client = new Client(port);
  const first = await client.send({ path: "/relabelled", body: BODY });
  const { response } = await park(client, { path: "/relabelled" });
  await untilNothingIsHeld();
  await command("proceed");
  assertProblem(await response, 503, "unavailable");
  assertReplay(await client.send({ path: "/relabelled", body: BODY }), first);
});

test("whole bodies stay within the budget, and all of them are served", async () => {
  const client = new Client(port);
  const first = await client.send({ path: "/parsed", body: BODY });
  const parked: Awaited<ReturnType<typeof park>>[] = [];
  while (parked.length < TWICE_THE_BUDGET) parked.push(await park(client, { path: "/parsed" }));
  await assertHoldsUnder(BUDGET + SLACK);
  await command("proceed");
  for (const { response } of parked) assertReplay(await response, first);
});

test("unfinished uploads stay within the budget, and a new request is served beside them", async () => {
  await flood();
  await assertHoldsUnder(BUDGET + SLACK);
  assertFresh(await new Client(port).send({ path: "/parsed", body: BODY }));
});

test("a request that was dropped and then parsed is a 503, and its retry is replayed", async () => {
  const client = new Client(port);
  const first = await client.send({ path: "/parsed", body: BODY });
  const outgoing = await begin(client, "/parsed", BODY.subarray(0, 10));
  await flood();
  const refused = await responseTo(outgoing.end(BODY.subarray(10)));
  assertProblem(refused, 503, "unavailable");
  assert.is(refused.headers["retry-after"], "1");
  assertReplay(await client.send({ path: "/parsed", body: BODY }), first);
});

test("a request that was dropped, and that nothing has read, is served as usual", async () => {
  const client = new Client(port);
  const first = await client.send({ path: "/unparsed", body: BODY });
  const outgoing = await begin(client, "/unparsed", BODY.subarray(0, 10), { "x-wait": "yes" });
  await flood();
  const response = responseTo(outgoing.end(BODY.subarray(10)));
  await command("proceed");
  assertReplay(await response, first);
});

test("close drops what is held, and the next runtime does not compare what a parser left", async () => {
  const client = new Client(port);
  const first = await client.send({ path: "/parsed", body: BODY });
  await begin(new Client(port), "/unanswered", BODY);
  const outgoing = await begin(client, "/parsed", BODY.subarray(0, 10));
  await command("restart");
  await assertHoldsUnder(SLACK);
  assertProblem(await responseTo(outgoing.end(BODY.subarray(10))), 503, "unavailable");
  assertReplay(await client.send({ path: "/parsed", body: BODY }), first);
});

test("the check of a framework that is mounted further in can read the body too", async () => {
  for (const body of ["{}", BODY]) assertFresh(await new Client(port).send({ path: "/mounted", body }));
});

test.run();
