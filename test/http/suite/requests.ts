import { randomBytes } from "node:crypto";
import { once } from "node:events";
import * as assert from "uvu/assert";
import { assertFresh, assertProblem, assertReplay, multipart, responseTo, type Sent } from "./client.js";
import type { Stage } from "./stage.js";

const BYTES = { path: "/bytes", type: "application/octet-stream" };
const FORM = "application/x-www-form-urlencoded";

/** What counts as the same request. */
export function requestTests(test, stage: Stage) {
  /** Gives what the handler read of the first. */
  async function compare(first: Sent, { same = [], other = [] }: { same?: Sent[]; other?: Sent[] }) {
    const client = stage.newClient();
    const runs = stage.runs;
    const response = await client.send(first);
    assertFresh(response);
    for (const sent of other) assertProblem(await client.send({ ...first, ...sent }), 422, "key-reused");
    for (const sent of [{}, ...same]) assertReplay(await client.send({ ...first, ...sent }), response);
    assert.is(stage.runs, runs + 1);
    return JSON.parse(response.text).body;
  }
  const bodies = (...all) => all.map((body) => ({ body }));
  const paths = (...all) => all.map((path) => ({ path }));

  test("the method, path and query count", async () => {
    await compare(
      { path: "/work?a=1&b=x%20y&a=2" },
      {
        same: paths("/work?b=x+y&a=1&a=2"),
        other: [{ method: "PUT" }, ...paths("/work", "/work?a=2&b=x%20y&a=1", "/work?a=1&b=x%2By&a=2")],
      },
    );
    await compare({ path: "/work?a=%FF" }, { other: paths("/work?a=%FE") });
    await compare({ path: "/work/1" }, { other: paths("/work/2") });
  });

  test("JSON counts by its content", async () => {
    const body = '{"a":[1,2.5],"b":{"x":"é/","y":null}}';
    const same = bodies(' {\r\n\t"b" : {"y":null, "\\u0078":"\\u00e9\\/"}, "a":[1.0, 25e-1]}\n', [Buffer.from(body)]);
    const other = bodies(body.replace("1,2.5", "2.5,1"), body.replace("1,", '"1",'), body.replace(',"y":null', ""));
    const read = await compare({ body }, { same: [...same, { type: "Application/JSON; charset=UTF-8" }], other });
    assert.equal(read, JSON.parse(body));
  });

  test("numbers that a double cannot tell apart are different, though a parser has rounded them", async () => {
    await compare({ body: '{"id":9007199254740993}' }, { other: bodies('{"id":9007199254740992}') });
    await compare({ body: '{"id":0.10000000000000000001}' }, { other: bodies('{"id":0.1}') });
    await compare({ body: '{"id":1e400}' }, { other: bodies('{"id":2e400}', '{"id":null}') });
  });

  test("a form counts by its fields", async () => {
    const read = await compare(
      { type: FORM, body: "a=1&b=x+y" },
      { same: bodies("b=x%20y&a=1"), other: bodies("a=1&b=xy", "a=1%26b%3Dx+y") },
    );
    assert.equal(read, { a: "1", b: "x y" });
  });

  test("text counts by its bytes and its type", async () => {
    const other = [...bodies('{"a": 1}'), { type: "application/json" }];
    assert.is(await compare({ type: "text/plain", body: '{"a":1}' }, { other }), '{"a":1}');
  });

  test("a body that no parser has read counts by its bytes, and is left whole for the handler", async () => {
    for (const size of [1, 100_000]) {
      const body = randomBytes(size);
      const chunks = [body.subarray(0, 1), body.subarray(1)];
      const changed = Buffer.concat([body.subarray(0, -1), Buffer.of(body[size - 1] ^ 1)]);
      const variants = { same: bodies(body, chunks), other: bodies(changed, []) };
      assert.is(await compare({ ...BYTES, body }, variants), body.toString("base64"));
      assert.is(await compare({ ...BYTES, body: chunks }, variants), body.toString("base64"));
    }
  });

  test("no body is a body of its own", async () => {
    await compare({ body: null }, { other: bodies("{}") });
    assert.is(await compare({ ...BYTES, body: [] }, { same: bodies(""), other: bodies(" ") }), "");
  });

  test("a multipart retry with a new boundary is a replay, and one with another file is not", async () => {
    const file = "line\r\n".repeat(20_000);
    const same = [multipart("----second", file), multipart("third", file, ["note", "title"])];
    const other = [multipart("first", `${file}!`), multipart("first", file, ["title"])];
    assert.is(await compare(multipart("first", file), { same, other }), file);
  });

  test("a body over `maxBodyBytes` is a 413, with or without a length, and takes no key", async () => {
    const body = Buffer.from(JSON.stringify(["a".repeat(stage.maxBytes - 3)]));
    for (const sent of [{ body }, { body: [body] }, { ...BYTES, body }, { ...BYTES, body: [body] }]) {
      assertProblem(await stage.client.send(sent), 413, "body-too-large");
    }
    stage.behaviour = () => ({ json: {} });
    assertFresh(await stage.client.send({ ...BYTES, body: body.subarray(1) }));
    assert.is(stage.runs, 1);
  });

  test("an endless body is refused while it is still coming", async () => {
    const outgoing = stage.client.open(BYTES);
    outgoing.write(Buffer.alloc(stage.maxBytes + 1));
    assertProblem(await responseTo(outgoing), 413, "body-too-large");
    outgoing.destroy();
  });

  test("an upload that breaks off runs nothing, and takes no key", async () => {
    const outgoing = stage.client.open({ ...BYTES, headers: { "content-length": "10" } });
    const received = once(stage.app.server, "request");
    outgoing.write("12345");
    const [incoming] = await received;
    outgoing.destroy();
    await new Promise((resolve) => incoming.once("close", resolve));
    assertFresh(await stage.client.send({ ...BYTES, body: "1234567890" }));
    assert.is(stage.runs, 1);
  });
}
