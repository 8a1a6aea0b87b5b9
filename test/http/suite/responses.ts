import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { Readable } from "node:stream";
import { gzipSync } from "node:zlib";
import * as assert from "uvu/assert";
import { deferred } from "../../../runtime/support/deferred.js";
import { query } from "../../harness/database.js";
import { ROOT } from "../../harness/paths.js";
import { assertFresh, assertProblem, assertReplay, responseTo } from "./client.js";
import type { Stage } from "./stage.js";

const FILE = `${ROOT}/LICENSE`;
const TEXT = { "content-type": "text/plain; charset=utf-8" };

/** What is stored, and what a duplicate gets. */
export function responseTests(test, stage: Stage) {
  const pieces = Array.from({ length: 8 }, () => randomBytes(20_000));
  async function* slowly(all) {
    for (const piece of all) yield await new Promise((resolve) => setImmediate(resolve, piece));
  }
  const replies = {
    "a JSON answer": [() => ({ json: { a: 1 } }), Buffer.from('{"a":1}')],
    "a stream": [() => ({ stream: Readable.from(slowly(pieces)) }), Buffer.concat(pieces)],
    "a file": [() => ({ file: FILE }), readFileSync(FILE)],
    "an empty answer": [() => ({ status: 204 }), Buffer.alloc(0)],
  } as const;

  for (const [name, [reply, body]] of Object.entries(replies)) {
    test(`the bytes of ${name} are replayed`, async () => {
      stage.behaviour = reply;
      const first = await stage.client.send();
      assert.ok(first.status < 300 && first.body.equals(body));
      assertReplay(await stage.client.send(), first);
      assert.is(stage.runs, 1);
    });

    test(`${name} is recorded although the client has hung up`, async () => {
      await stage.hangUp({}, reply);
      const retry = await stage.client.send();
      assert.is(retry.headers["idempotent-replayed"], "true", retry.text);
      assert.ok(retry.status < 300 && retry.body.equals(body));
      assert.is(stage.runs, 1);
    });
  }

  test("every other status is final, with the handler's headers but not its cookies", async () => {
    const own = { location: "/a,b", link: '</a>; rel="x", </b>; rel="y"', expires: "Thu, 01 Jan 2099 00:00:00 GMT" };
    for (const status of [200, 202, 302, 400, 404, 406, 409, 422]) {
      const client = stage.newClient();
      stage.behaviour = () => ({ status, headers: { ...own, "set-cookie": "session=1" }, json: { status } });
      const first = await client.send();
      assertFresh(first, status);
      assert.equal(first.headers["set-cookie"], ["session=1"]);
      const replay = await client.send();
      assertReplay(replay, first);
      for (const [name, value] of Object.entries(own)) assert.is(replay.headers[name], value);
      assert.is(replay.headers["set-cookie"], undefined);
    }
  });

  test("a replay or refusal has its own request's CORS and request-id headers", async () => {
    const from = (name) => ({ headers: { origin: `https://${name}.example`, "x-trace": name } });
    const seen = ({ headers }) => [headers["access-control-allow-origin"], headers["x-served"]];
    assert.equal(seen(await stage.client.send(from("one"))), ["https://one.example", "one"]);
    assert.equal(seen(await stage.client.send(from("two"))), ["https://two.example", "two"]);
    assert.equal(seen(await stage.client.send({ ...from("six"), body: "{}" })), ["https://six.example", "six"]);
    assert.equal(seen(await stage.client.send()), [undefined, undefined]);
    assert.is(stage.runs, 1);
  });

  test("a replay is compressed for its own client", async () => {
    stage.behaviour = () => ({ json: { text: "compressible ".repeat(5000) } });
    const accepting = (coding) => ({ headers: { "accept-encoding": coding } });
    for (const codings of [
      ["gzip", undefined, "deflate", "gzip"],
      [undefined, "gzip"],
    ]) {
      const client = stage.newClient();
      let first;
      for (const coding of codings) {
        const response = await client.send(accepting(coding));
        assert.is(response.headers["content-encoding"], coding);
        if (first) assertReplay(response, first);
        first ??= response;
      }
    }
  });

  test("what the handler compressed itself is replayed plain to a client that takes no compression", async () => {
    stage.behaviour = () => ({ headers: { ...TEXT, "content-encoding": "gzip" }, bytes: gzipSync("packed") });
    const first = await stage.client.send({ headers: { "accept-encoding": "gzip" } });
    const replay = await stage.client.send();
    assertReplay(replay, first);
    assert.equal([replay.text, replay.headers["content-encoding"]], ["packed", undefined]);
  });

  test("no byte is sent before the response is recorded", async () => {
    const [reached, allowed] = [deferred(), deferred()];
    await stage.configure({ sanitize: (response) => (reached.resolve() ?? allowed.promise).then(() => response) });
    stage.behaviour = replies["a stream"][0];
    const accepted = once(stage.app.server, "connection");
    const outgoing = stage.client.start();
    const [socket] = await accepted;
    await reached.promise;
    stage.proxy.hang();
    allowed.resolve();
    await query(stage.url, "select 1");
    const written = socket.bytesWritten;
    stage.proxy.restore();
    assert.is(written, 0);
    assert.is((await responseTo(outgoing)).body.length, 160_000);
  });

  test("`sanitize` decides what is stored, and the first client gets the original", async () => {
    await stage.configure({
      sanitize({ status, headers: { "x-secret": _, ...headers }, body }) {
        if (status === 202) throw new Error("cannot");
        return { status, headers: { ...headers, "Set-Cookie": "a=1" }, body: body.fill("*", 1, 7).subarray(0, 8) };
      },
    });
    stage.behaviour = () => ({ headers: { ...TEXT, "x-secret": "1" }, bytes: Buffer.from("<secret> and more") });
    const first = await stage.client.send();
    assert.equal([first.text, first.headers["x-secret"]], ["<secret> and more", "1"]);
    const { text, headers } = await stage.client.send();
    assert.equal([text, headers["x-secret"], headers["set-cookie"]], ["<******>", undefined, undefined]);

    const client = stage.newClient();
    stage.behaviour = () => ({ status: 202, json: {} });
    assertFresh(await client.send(), 202);
    assertProblem(await client.send(), 410, "replay-unavailable");
  });

  test("a response is encrypted like any other result", async () => {
    await stage.configure({}, { schema: "sealed", encryption: { keys: [randomBytes(32)] } });
    stage.behaviour = () => ({ json: { card: "4242-4242" } });
    stage.proxy.sent = [];
    const first = await stage.client.send();
    assertReplay(await stage.client.send(), first);
    for (const form of ["utf8", "hex"] as const) {
      assert.not.match(stage.proxy.sent.join(""), Buffer.from("4242-4242").toString(form));
    }
  });

  test("a response too large to keep reaches the first client whole, and its duplicate gets 410", async () => {
    const large = Array.from({ length: 40 }, () => randomBytes(50_000));
    for (const reply of [{ bytes: Buffer.concat(large) }, { stream: Readable.from(large) }]) {
      const client = stage.newClient();
      stage.behaviour = () => reply;
      assert.ok((await client.send()).body.equals(Buffer.concat(large)));
      assertProblem(await client.send(), 410, "replay-unavailable");
    }
    assert.is(stage.runs, 2);
    assert.equal(stage.warnings, ["ONCEWARD_RESULT_NOT_KEPT", "ONCEWARD_RESULT_NOT_KEPT"]);
  });

  test("an endless stream flows no faster than its client reads, and stops when that leaves", async () => {
    const stream = new Readable({ read: () => void stream.push(Buffer.alloc(64 * 1024)) });
    const closed = new Promise((resolve) => stream.on("error", () => {}).on("close", resolve));
    stage.behaviour = () => ({ stream });
    const outgoing = stage.client.start();
    const [incoming] = await once(outgoing, "response");
    // A stream that ignored back-pressure would never let this be answered.
    assertProblem(await stage.client.send(), 410, "replay-unavailable");
    let received = 0;
    for await (const chunk of incoming) {
      received += chunk.length;
      if (received > 8 * stage.maxBytes) break;
    }
    await closed;
    assert.is(stage.runs, 1);
  });

  test("a stream that outlasts the lease starts to flow, and is not kept", async () => {
    const stream = new Readable({ read() {} });
    stream.push("first ");
    stage.behaviour = () => ({ stream });
    const outgoing = stage.client.start({ path: "/brief" });
    const response = responseTo(outgoing);
    await once(outgoing, "response");
    stream.push("second");
    stream.push(null);
    assert.is((await response).text, "first second");
    assertProblem(await stage.client.send({ path: "/brief" }), 410, "replay-unavailable");
  });

  test("a stream that fails is never replayed as if it were whole", async () => {
    async function* failing() {
      yield* slowly(["half", " of it"]);
      await new Promise(setImmediate);
      throw new Error("source failed");
    }
    stage.behaviour = () => ({ stream: Readable.from(failing(), { objectMode: false }) });
    const first = await stage.client.send({ path: "/brief" }).catch(() => undefined);
    assert.ok(!first || first.status === 500, first?.text);
    assertProblem(await stage.client.send({ path: "/brief" }), 410, "replay-unavailable");
    assert.is(stage.runs, 1);
  });
}
