import assert from "node:assert/strict";
import fc from "fast-check";
import { test } from "uvu";
import { COMPILERS, fileIn, programOf } from "../../test/transformer/compile.js";
import { compileKey } from "./compile.js";

const [ts] = COMPILERS;
const PARAMETERS = "a, b, s, n, big, o, part, value";
const program = programOf({
  "subject.ts": `export class Subject {
    region = "eu";
    run(a: any, b: any, s: string, n: number, big: bigint, o: { id?: string; list: number[]; f(x: number): string } | null,
        part: string, value?: string) {}
  }`,
});
const typing = { ts, program, checker: program.getTypeChecker() };
const method = (fileIn(program, "subject.ts").statements[0] as any).members[1];
const compile = (source: string) => compileKey(typing, method, source);

function keyFunction(code: string, given: object) {
  return new Function(PARAMETERS, `return ${code}`).apply(
    { region: "eu" },
    PARAMETERS.split(", ").map((name) => given[name]),
  );
}

function evaluate(source: string, given: object, part = (value: unknown) => value) {
  const compiled = compile(source);
  if ("faults" in compiled) assert.fail(`${source}: ${JSON.stringify(compiled.faults)}`);
  return keyFunction(compiled.code, given)(part);
}

test("a key means what it does in SpEL", () => {
  const examples: [string, object, unknown][] = [
    ["#a + ':' + #b", { a: 1, b: 2 }, "1:2"],
    ["#a + #b + ':'", { a: 1, b: 2 }, "3:"],
    ["':' + (#a + #b)", { a: 1, b: 2 }, ":3"],
    ["#a + -1 + 0x10 + 1.5e1", { a: 0 }, 30],
    [`#s + 'it''s' + "a ""b""" + '\\n'`, { s: "" }, `it'sa "b"\\n`],
    ["#a ?: 'x'", { a: null }, "x"],
    ["#a ?: 'x'", { a: "" }, "x"],
    ["#a ?: 'x'", { a: 0 }, 0],
    ["#a ?: #b ?: 'x' + 'y'", {}, "xy"],
    ["#value ?: #part + #part", { part: "p" }, "pp"],
    ["#s ?: #value ?: 'x'", { s: "", value: "v" }, "v"],
    ["#o?.list[0] ?: -1", { o: null }, -1],
    ["#o?.f(#n) ?: 'x'", { o: { f: (x) => `f${x}` }, n: 2 }, "f2"],
    ["#a == null ? 'none' : 'some'", {}, "none"],
    ["#a == 0 ? 'zero' : 'other'", { a: "" }, "other"],
    ["#big == 1 ? 'one' : 'other'", { big: 1n }, "one"],
    ["#a or #b and false ? 1 : 2", { a: true, b: true }, 1],
    ["(#a or #b) and false ? 1 : 2", { a: true, b: true }, 2],
    ["!(#n le 1) ? 1 : #n lt 0 ? 2 : 3", { n: 1 }, 3],
    ["(#a ? #b : false) ? 1 : 2", { a: true, b: true }, 1],
    ["(#s + 'b').toUpperCase() + 1.toString()", { s: "a" }, "AB1"],
    ["#root.target.region + #root.args[2] + #a3", { s: "-", n: 1 }, "eu-1"],
  ];
  for (const [source, given, expected] of examples) assert.equal(evaluate(source, given), expected, source);
});

test("every joined value goes through part, and no literal does", () => {
  const seen: unknown[] = [];
  evaluate("#a + ':' + #b.id + (#s ?: 1) + #b.f(#n + 1)", { a: "a", b: { f: String }, s: "s", n: 1 }, (value) => {
    seen.push(value);
    return value;
  });
  assert.deepEqual(seen, ["a", undefined, "s", 1, "2"]);
});

test("text stays text", () => {
  const awkward = fc.constantFrom(..."'\"`\\\n\r\u2028\ud800\0", "*/", "${", "</script>");
  fc.assert(
    fc.property(fc.string({ unit: fc.oneof(awkward, fc.string({ unit: "binary", maxLength: 2 })) }), (text) => {
      const literal = `'${text.replaceAll("'", "''")}'`;
      assert.equal(evaluate(`#a[${literal}] + ${literal}`, { a: { [text]: "" } }), text);
    }),
    { seed: 1, numRuns: 500 },
  );
});

/** Returns whether it compiled. */
function givesCodeOrFaults(source: string): boolean {
  const compiled = compile(source);
  if ("code" in compiled) {
    assert.equal(typeof keyFunction(compiled.code, {}), "function");
    // TypeScript must read it as JavaScript does: as an expression with no types in it.
    const [asTypeScript, asJavaScript] = ["key.ts", "key.js"].map((name) => {
      const file = ts.createSourceFile(name, compiled.code, ts.ScriptTarget.Latest);
      assert.deepEqual((file as any).parseDiagnostics, []);
      return ts.createPrinter().printFile(file);
    });
    assert.equal(asTypeScript, asJavaScript);
    return true;
  }
  assert.ok(compiled.faults.length > 0);
  for (const { span, message } of compiled.faults) {
    assert.ok(span.start >= 0 && span.start < span.end && span.end <= source.length, JSON.stringify(span));
    assert.match(message, /[.?]$/);
  }
  return false;
}

test("any text gives code or a fault with a span inside it", () => {
  const tokens = fc.constantFrom(
    ..."#a #o #s #p9 #root #this .args .target .id .f ( ) [ ] . ?. ?: ? : + - ! not and == < , ' \" 'x' 1 1e999 null T new @ # \\".split(
      " ",
    ),
    " ",
  );
  const text = fc.oneof(fc.string({ unit: "binary", minLength: 1 }), fc.string({ unit: tokens, minLength: 1 }));
  fc.assert(
    fc.property(text, (source) => void givesCodeOrFaults(source)),
    { seed: 2, numRuns: 5000 },
  );
});

test("any sentence of the grammar does too", () => {
  const { expression } = fc.letrec<{ expression: string; bracketed: string }>((tie) => ({
    bracketed: tie("expression").map((inner) => `(${inner})`),
    expression: fc.oneof(
      { maxDepth: 4, depthSize: "max" },
      fc.constantFrom("#a", "#b", "#a", "#s", "#n", "#big", "#o", "#value", "'x'", "-1", "2", "null", "true"),
      fc
        .tuple(tie("bracketed"), fc.constantFrom("+", "?:", "==", "<", ">", "and", "||"), tie("bracketed"))
        .map((parts) => parts.join(" ")),
      fc.tuple(tie("bracketed"), tie("expression"), tie("expression")).map(([a, b, c]) => `${a} ? ${b} : ${c}`),
      fc
        .tuple(tie("bracketed"), fc.constantFrom(".id", "?.list", ".length", "[0]", ".toString()"))
        .map((parts) => parts.join("")),
      fc.tuple(tie("expression"), tie("expression")).map(([a, b]) => `#a.f(${a}, ${b})`),
      tie("bracketed").map((inner) => `!${inner}`),
    ),
  }));
  let compiled = 0;
  fc.assert(
    fc.property(
      expression.filter((source) => source.length < 400),
      (source) => {
        compiled += Number(givesCodeOrFaults(source));
      },
    ),
    { seed: 3, numRuns: 2000 },
  );
  assert.ok(compiled > 100, `only ${compiled} compiled`);
});

test("the deepest and the longest are answered", () => {
  assert.ok(givesCodeOrFaults(`${"(".repeat(100)}#a${")".repeat(100)}`));
  assert.ok(givesCodeOrFaults(`#a${" ?: #a".repeat(160)}`));
  for (const unit of ["(", "!", "#a+", "#a?:", "''", "'"]) assert.ok(!givesCodeOrFaults(unit.repeat(1_000_000)));
});

test.run();
