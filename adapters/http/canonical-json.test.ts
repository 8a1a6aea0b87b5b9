import { isDeepStrictEqual } from "node:util";
import fc from "fast-check";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { canonicalJson } from "./canonical-json.js";

const RUNS = { seed: 5, numRuns: 2000 };
const formOf = (text) => canonicalJson(Buffer.from(text))?.toString();
const values = fc.jsonValue({ stringUnit: "binary" }).map((value) => JSON.parse(JSON.stringify(value)));

/** The same value with other spacing, key order, escapes and spelling of numbers. */
function respell(value, choose: () => boolean) {
  const space = () => (choose() ? " \r\n\t" : "");
  const escaped = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0").toUpperCase()}`;
  const list = (open, items, close) => `${open}${space()}${items.join(`${space()},${space()}`)}${space()}${close}`;
  if (typeof value === "string") return choose() ? `"${value.replaceAll(/[\s\S]/g, escaped)}"` : JSON.stringify(value);
  if (typeof value === "number" && choose()) return value.toExponential().replace(/^(-?\d)\.?(\d*)e/, "$1.$2000E");
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  if (Array.isArray(value))
    return list(
      "[",
      value.map((item) => respell(item, choose)),
      "]",
    );
  const members = Object.entries(value).map(
    ([key, item]) => `${respell(key, choose)}${space()}:${respell(item, choose)}`,
  );
  return list("{", choose() ? members.reverse() : members, "}");
}

test("the form is the one that stored records were made with", () => {
  const text = '\ufeff{"b": [1.50, -0.0, 1200, true, null], "a": {"é": "\\u00e9\\/\\u000a", "\\"": []}, "a ": {}}';
  assert.is(formOf(text), '{"a ":{},"a":{"\\"":[],"é":"é/\\n",},"b":[15e-1,-0,12e2,true,null,],}');
});

test("every spelling of a value has one form", () => {
  const wide = fc.dictionary(fc.string(), fc.nat(), { minKeys: 15, maxKeys: 40 });
  fc.assert(
    fc.property(fc.oneof(values, wide), fc.infiniteStream(fc.boolean()), (value, choices) => {
      const form = formOf(JSON.stringify(value));
      assert.ok(form);
      assert.is(formOf(respell(value, () => choices.next().value)), form);
    }),
    RUNS,
  );
});

test("the form still holds the whole value", () => {
  fc.assert(
    fc.property(values, (value) => {
      const json = formOf(JSON.stringify(value))!.replaceAll(/("(?:[^"\\]|\\[\s\S])*")|,(?=[\]}])/g, "$1");
      assert.ok(isDeepStrictEqual(JSON.parse(json), value));
    }),
    RUNS,
  );
});

test("it accepts just what JSON.parse accepts", () => {
  const token = fc.constantFrom(...'[]{},:"\\ 01.-+e\n', "true", "nul", '"a"', '"a":', "\\u00", "\u000b");
  fc.assert(
    fc.property(fc.array(token, { maxLength: 7 }), (tokens) => {
      let isJson = true;
      try {
        JSON.parse(tokens.join(""));
      } catch {
        isJson = false;
      }
      assert.is(formOf(tokens.join("")) !== undefined, isJson);
    }),
    { ...RUNS, numRuns: 30_000 },
  );
});

test("what parsers may tell apart stays apart", () => {
  const texts = ["9007199254740993", "9007199254740992", "1e400", "1e401", '"\\ud800"', '"\\ud801"', '"\ufffd"'];
  const repeated = ['{"a":1,"a":2}', '{"a":2,"a":1}'];
  assert.is(new Set([...texts, ...repeated].map(formOf)).size, texts.length + repeated.length);
});

test("what is too deep, or is not UTF-8, has no form", () => {
  assert.is(formOf(`${"[".repeat(100_000)}${"]".repeat(100_000)}`), undefined);
  assert.is(formOf("1e99999999999999999999"), undefined);
  assert.is(canonicalJson(Buffer.from('"\xff"', "latin1")), undefined);
});

test("the text that grows most still has room, however long", () => {
  for (const count of [1, 65_000, 300_000]) {
    const form = formOf(`{"b":[${Array(count).fill("1.1")}],"a":1}`);
    assert.ok(form === `{"a":1,"b":[${"11e-1,".repeat(count)}],}`);
  }
});

test.run();
