import assert from "node:assert/strict";
import { SourceMap } from "node:module";
import { test } from "uvu";
import { COMPILERS, errorsIn, fileIn, programOf } from "../../test/transformer/compile.js";
import { analyze } from "../analysis/analyze.js";
import { printMethod, render } from "./render.js";
import { emitText } from "./text.js";

const [ts] = COMPILERS;

const ORDERS = `import { Deduplicated, IdempotencyKey, Idempotent, JdbcTransaction, ResourceTransaction } from "onceward";
import { Body, Post } from "@nestjs/common";
export class Dto { id = ""; }
export class Orders {
  /** Settles. */
  @JdbcTransaction({ policy: "db" })
  @Idempotent({ key: "#user + ':' + #id", ttl: "PT1H", lease: "PT1S", waitTimeout: "PT0S", completion: "autonomous", codec: "json" })
  async settle(user: string, id: number) { return user + id; }
  @Deduplicated({ scope: "old" }) @ResourceTransaction
  async cancel(this: Orders, reason: string, @IdempotencyKey id: string): Promise<void> {}
  @Post() @Idempotent({ ttl: "P1D" })
  create(@Body() body: Dto) { return body; }
  @Idempotent @JdbcTransaction @Post()
  async update(@Body() body: Dto) { return body; }
}
`;

function build(sources: Record<string, string>, options = {}) {
  const program = programOf(sources, { options });
  const outputs: Record<string, string> = {};
  program.emit(undefined, (path, text) => {
    outputs[path.split("/").at(-1)!] = text;
  });
  return { program, outputs };
}

const { program, outputs } = build(
  { "orders.ts": ORDERS },
  { experimentalDecorators: true, emitDecoratorMetadata: true, declaration: true },
);
const analysis = analyze(ts, program, fileIn(program, "orders.ts"));
const origin = "onceward/virtual/orders.ts";

test("the plans say all that was written, and have an origin only with a default scope", () => {
  const plans = analysis.methods.map(({ plan, endpoint, scope, position }) => ({ plan, endpoint, scope, position }));
  assert.deepEqual(JSON.parse(JSON.stringify(plans)), [
    {
      plan: {
        format: 1,
        name: "Orders.settle",
        origin,
        idempotent: {
          scope: "Orders.settle",
          ttl: 3_600_000,
          lease: 1000,
          waitTimeout: 0,
          completion: "autonomous",
          codec: "json",
        },
        transaction: { policy: "db" },
      },
      scope: { name: "Orders.settle", isDefault: true },
      position: { line: 8, column: 9 },
    },
    {
      plan: {
        format: 1,
        name: "Orders.cancel",
        deduplicated: { scope: "old", policy: "default", keyIndex: 1, returnsVoid: true },
        resourceTransaction: { policy: "default" },
      },
      scope: { name: "old", isDefault: false },
      position: { line: 10, column: 9 },
    },
    {
      endpoint: { format: 1, name: "Orders.create", origin, scope: "Orders.create", ttl: 86_400_000 },
      scope: { name: "Orders.create", isDefault: true },
      position: { line: 12, column: 3 },
    },
    {
      plan: { format: 1, name: "Orders.update", transaction: { policy: "default" } },
      endpoint: { format: 1, name: "Orders.update", origin, scope: "Orders.update" },
      scope: { name: "Orders.update", isDefault: true },
      position: { line: 14, column: 9 },
    },
  ]);
});

test("a method's generated code can be shown", () => {
  assert.equal(
    printMethod(render(ts, analysis)!.methods[3]),
    `const __once_3 = __once.method({ format: 1, name: "Orders.update", transaction: { policy: "default" } });
@__once_nest.endpoint({ format: 1, name: "Orders.update", origin: "${origin}", scope: "Orders.update" })
update(body) { return __once_3(undefined, async () => { /* the body */ }); }`,
  );
});

test("an endpoint's annotation is replaced in place, and Nest's decorators and metadata stay", () => {
  const compilerOptions = program.getCompilerOptions();
  const fromText = ts.transpileModule(emitText(ts, analysis)!.code, {
    fileName: "orders.cts",
    compilerOptions,
  }).outputText;
  for (const code of [outputs["orders.js"], fromText]) {
    const decorators = Array.from(code.matchAll(/^__decorate\(\[(.*?)\], Orders/gms), ([, list]) =>
      list.match(/Post|nest\.endpoint|__param\(0, \(0, common_1\.Body|paramtypes", \[Dto\]/g)?.join(" "),
    );
    const rest = '__param(0, (0, common_1.Body paramtypes", [Dto]';
    assert.deepEqual(decorators, [`Post nest.endpoint ${rest}`, `nest.endpoint Post ${rest}`]);
    assert.match(code, /create\(body\) \{ return body; \}/);
    assert.match(code, /require\("onceward\/nest"\)/);
  }
});

test("a key is lowered with the rest of its file", () => {
  const source = `import { Idempotent } from "onceward";
export class Orders { @Idempotent({ key: "#order?.id ?: 'none'" }) async settle(order?: { id: string }) {} }`;
  const compiled = (target) => build({ "orders.ts": source }, { target }).outputs["orders.js"];
  assert.match(compiled("es2020"), /order\?\.id/);
  assert.doesNotMatch(compiled("es2019"), /\?[.?]/);
});

test("declarations and comments are as they would be with no annotation", () => {
  const bare = ORDERS.replace(/@(Idempotent|Deduplicated|\w+Transaction|IdempotencyKey)\b(\(\{.*?\}\))?/g, "");
  assert.equal(outputs["orders.d.ts"], build({ "orders.ts": bare }, { declaration: true }).outputs["orders.d.ts"]);
  assert.match(outputs["orders.js"], /\/\*\* Settles\. \*\/\s+async settle/);
});

test("the text emitter keeps lines, and maps columns", () => {
  const { code, map } = emitText(ts, analysis)!;
  const [before, after] = [ORDERS, code].map((text) => text.split("\n"));
  assert.equal(after.length, before.length);
  const entry: any = new SourceMap(JSON.parse(map.toString())).findEntry(7, after[7].indexOf("return user"));
  assert.deepEqual([entry.originalLine, entry.originalColumn], [7, before[7].indexOf("return user")]);
});

test("a file with no annotation is left alone, and a faulty method keeps its own", () => {
  const { program, outputs } = build({
    "plain.ts": "/** @see nothing */ export class Plain extends Error {}",
    "mixed.ts": `import { Idempotent, JdbcTransaction } from "onceward";
      export class Mixed { @JdbcTransaction async good() {} @JdbcTransaction @Idempotent async bad() {} }`,
  });
  const textOf = (name: string) => emitText(ts, analyze(ts, program, fileIn(program, name)))?.code;
  assert.equal(textOf("plain.ts"), undefined);
  assert.match(
    textOf("mixed.ts")!,
    /async good\(\) \{ return __once_0.*@JdbcTransaction @Idempotent async bad\(\) \{\}/,
  );
  assert.match(outputs["mixed.js"], /_bad_decorators = \[.*JdbcTransaction.*Idempotent/);
});

test("a function that only has an annotation's type is left to run", () => {
  const { outputs } = build({
    "own.ts": `import { Idempotent } from "onceward";
      const Hourly = ((attributes: object) => Idempotent({ ...attributes, ttl: "PT1H" })) as typeof Idempotent;
      export class Own { @Hourly({ key: "#id" }) async run(id: string) {} }`,
  });
  assert.match(outputs["own.js"], /_run_decorators = \[Hourly/);
});

test("the runtime is loaded as the file's format allows", () => {
  const body = "class A { @once.JdbcTransaction async run() {} }";
  const sources = {
    "required.cts": `import once = require("onceward"); ${body} export = A;`,
    "imported.mts": `import * as once from "onceward"; ${body}`,
    "script.ts": `const once: typeof import("onceward") = require("onceward"); ${body}`,
  };
  const { program, outputs } = build(sources, { module: "preserve", verbatimModuleSyntax: true });
  assert.deepEqual(
    Object.keys(sources).flatMap((name) => errorsIn(program, name)),
    [],
  );
  assert.match(outputs["required.cjs"], /^const __once = require\("onceward\/generated"\);/m);
  assert.match(outputs["script.js"], /^const __once = require\("onceward\/generated"\);/m);
  assert.match(outputs["imported.mjs"], /^import \* as __once from "onceward\/generated";/);
});

test.run();
