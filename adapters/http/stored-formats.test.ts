import fc from "fast-check";
import { StoredResponseCodec } from "onceward";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { fingerprint } from "./fingerprint.js";
import { readKey } from "./key.js";

function fingerprintOf(target, type, body) {
  const header = (name) => (name === "content-type" ? type : undefined);
  const readBody = () => (typeof body === "string" ? Buffer.from(body, "latin1") : body);
  return fingerprint({ method: "POST", target, header, readBody } as never, 1000);
}

test("a stored response keeps its bytes", () => {
  const response = { status: 201, headers: { location: "/é", vary: ["a", "b"] }, body: Buffer.of(0, 10, 255) };
  const stored = Buffer.from('[1,201,{"location":"/\xc3\xa9","vary":["a","b"]}]\n\x00\n\xff', "latin1");
  assert.equal(StoredResponseCodec.encode(response), stored);
  assert.equal(StoredResponseCodec.decode(new Uint8Array(stored)), response);
  assert.throws(() => StoredResponseCodec.decode(Buffer.from("[2,200,{}]\n")), /unknown format/);
});

test("every response comes back from the codec", () => {
  const headers = fc.dictionary(fc.stringMatching(/^[a-z-]+$/), fc.string({ unit: "binary" }), {
    noNullPrototype: true,
  });
  const responses = fc.record({
    status: fc.nat(599),
    headers,
    body: fc.uint8Array().map((bytes) => Buffer.from(bytes)),
  });
  fc.assert(
    fc.property(responses, (response) =>
      assert.equal(StoredResponseCodec.decode(StoredResponseCodec.encode(response)), { ...response }),
    ),
    { seed: 5 },
  );
});

test("fingerprints are the ones that stored records were made with", async () => {
  const part = '--b\r\nContent-Disposition: form-data; name="a"\r\n\r\n1\r\n--b--\r\n';
  const actual = await Promise.all([
    fingerprintOf("/a?y=%41&x", undefined, ""),
    fingerprintOf("/a", "application/json", '{"b":1,"a":2}'),
    fingerprintOf("/a", "application/json", { parsed: { b: 1, a: 2 } }),
    fingerprintOf("/a", "application/x-www-form-urlencoded", "b=1&a=+"),
    fingerprintOf("/a", "multipart/form-data; boundary=b", part),
    fingerprintOf("/a", "text/plain; charset=latin1", "\xff"),
  ]);
  assert.equal(actual, [
    "dad4ef73-540e-40c8-8332-7416912e2f55",
    "47b53628-e5f6-4a25-9f8d-673716d59f24",
    "485f58c1-2f4f-4147-b7f8-e48f36c943a2",
    "6cf38404-36f1-49ec-94fc-3d4b5910474d",
    "e2b687ed-9dc9-49f1-a3aa-66f9b60ebf39",
    "cacb8238-cb4b-494c-9a81-7de68ae45997",
  ]);
});

test("two queries have one fingerprint only if they have the same fields", async () => {
  const queries = fc.array(fc.constantFrom(..."ab=&+", "%3D", "%26", "%20", "%61", "%u0061"), { maxLength: 4 });
  const fields = (query) => {
    const params = new URLSearchParams(query);
    params.sort();
    return String(params);
  };
  const seen = new Map();
  for (const query of fc.sample(queries, { seed: 5, numRuns: 5000 }).map((tokens) => tokens.join(""))) {
    const print = await fingerprintOf(`/?${query}`, undefined, "");
    assert.is(seen.get(print) ?? fields(query), fields(query));
    seen.set(print, fields(query));
  }
});

test("a quoted key is its text, and a bare one is itself or is refused", () => {
  const keys = fc.string({ minLength: 1 }).filter((key) => key.trim() !== "");
  fc.assert(
    fc.property(keys, (key) => {
      assert.is(readKey("Key", JSON.stringify(key)), key);
      if (!/[",]/.test(key)) assert.is(readKey("Key", key), key);
      else if (!key.trim().startsWith('"')) assert.throws(() => readKey("Key", key));
    }),
    { seed: 5, numRuns: 1000 },
  );
});

test.run();
