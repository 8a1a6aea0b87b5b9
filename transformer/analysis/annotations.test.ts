import { Cases } from "../../test/transformer/cases.js";
import { Code } from "../codes.js";

const files = {
  "constants.ts": `
    export const TTL = "PT1H"; export const WIDE: string = "30s"; export const HOURS = 2; export let mutable = "PT1H";
    export enum Ttl { Short = "PT1M", Wrong = "1m" } export const enum Inline { Long = "P7D" }
    export const FIXED = { ttl: "PT1H", nested: { lease: "PT5S" } } as const; export const OPEN = { ttl: "PT1H" };
    export const DEFAULTS = { key: "#id", ttl: "PT1H" } as const; export class Holder { static readonly TTL = "PT1H"; }`,
  "ambient.d.ts": `export declare const DECLARED = "PT1H"; export declare const TYPED: "PT1H"; export declare const UNKNOWN: string;`,
  "barrel.ts": `export { Idempotent as Once } from "onceward"; export * as all from "onceward";`,
};
const prelude = `import * as c from "./constants.js"; import { TTL } from "./constants.js"; import * as d from "./ambient.js";
  import { Body, Get, Post, Sse } from "@nestjs/common";`;
const standard = new Cases("annotations", { files, prelude });
const legacy = new Cases("annotations with experimentalDecorators", {
  files,
  prelude,
  options: { experimentalDecorators: true },
});

for (const cases of [standard, legacy]) {
  const attributes = (text: string, ...expected: [number, string, string?][]) =>
    cases.members(text.slice(0, 80), `@Idempotent({ key: "#id", ${text} }) async run(id: string) {}`, ...expected);

  for (const value of [
    `"pt1,5h"`,
    "`PT1H`",
    `""`,
    "undefined",
    "TTL",
    "c.TTL",
    "c.Ttl.Short",
    `c.Ttl["Short"]`,
    "c.Inline.Long",
    "c.FIXED.nested.lease",
    "c.Holder.TTL",
    "d.DECLARED",
    "d.TYPED",
    `("PT" + c.HOURS + "H") as string`,
    `\`PT\${c.HOURS}H\``,
  ]) {
    attributes(`ttl: ${value}`);
  }
  attributes(`"waitTimeout": "PT0S", completion: "", codec: "", scope: "${"😀".repeat(128)}"`);
  cases.members(
    "attributes from a const",
    "@Idempotent(c.DEFAULTS) async a(id: string) {} @Idempotent({ ...c.DEFAULTS, lease: TTL }) async b(id: string) {}",
  );
  cases.file(
    "shorthand attributes",
    `const key = "#id"; export class Subject { @Idempotent({ key }) async run(id: string) {} }`,
  );
  cases.members(
    "bare and with brackets",
    "@JdbcTransaction async a() {} @JdbcTransaction() async b() {} @(ResourceTransaction) async c() {}",
  );

  attributes(`tll: "PT1H"`, [Code.UnknownAttribute, "tll", "@Idempotent has no attribute 'tll'. Did you mean 'ttl'?"]);
  cases.members(
    "an attribute of another annotation",
    `@JdbcTransaction({ isolation: "serializable" }) async run() {}`,
    [Code.UnknownAttribute, "isolation", "@JdbcTransaction has no attribute 'isolation'. It has 'policy'."],
  );
  attributes(`scope: c.mutable`, [
    Code.NotConstant,
    "c.mutable",
    "'scope' must be a string known at build time. Use a literal, a const, an enum member, or a member of an object declared 'as const'.",
  ]);
  for (const value of ["c.OPEN.ttl", "d.UNKNOWN", "String(1)", "30", `Date() as "PT1H"`, `\`PT\${Date()}H\``]) {
    attributes(`ttl: ${value}`, [Code.NotConstant, value]);
  }
  cases.members("a mutable object of attributes", "@Idempotent(c.OPEN) async run(id: string) {}", [
    Code.NotConstant,
    "c.OPEN",
    "The attributes of @Idempotent must be constant. Write them in place, as { name: value }, or in a const declared 'as const'.",
  ]);
  cases.members("a policy without its attribute's name", `@JdbcTransaction("db") async run() {}`, [
    Code.NotConstant,
    `"db"`,
  ]);
  cases.file(
    "consts that are each other's value",
    `// @ts-ignore
     const a: string = b; const b: string = a; export class Subject { @JdbcTransaction({ policy: a }) async run() {} }`,
    [Code.NotConstant, "a"],
  );

  attributes(`ttl: "30s"`, [
    Code.BadDuration,
    `"30s"`,
    `The ttl "30s" is not an ISO-8601 duration. Did you mean "PT30S"?`,
  ]);
  attributes(`lease: "PT0S"`, [Code.BadDuration, `"PT0S"`, `The lease "PT0S" must be longer than zero.`]);
  attributes(`ttl: "P1M", waitTimeout: "-PT1S"`, [Code.BadDuration, `"P1M"`], [Code.BadDuration, `"-PT1S"`]);
  attributes("ttl: c.WIDE, lease: c.Ttl.Wrong", [Code.BadDuration, "c.WIDE"], [Code.BadDuration, "c.Ttl.Wrong"]);
  attributes(`completion: "JOIN_TRANSACTION"`, [
    Code.UnknownCompletion,
    `"JOIN_TRANSACTION"`,
    `"JOIN_TRANSACTION" is not a completion mode. Did you mean 'join-transaction'?`,
  ]);
  attributes(`scope: "${"s".repeat(129)}"`, [
    Code.BadName,
    `"${"s".repeat(129)}"`,
    "The scope is over 128 characters. Use plain text of 1 to 128 characters.",
  ]);
  attributes(`scope: " "`, [Code.BadName, `" "`]);
  cases.members(
    "no key",
    "@Idempotent async a(id: string) {} @Idempotent({ key: '' }) async b() {}",
    [
      Code.MissingKey,
      "Idempotent",
      `@Idempotent needs a 'key' to tell one call from another. Build one from the parameters, as in key: "#id".`,
    ],
    [Code.MissingKey, "Idempotent"],
  );

  cases.members("repeated", "@JdbcTransaction @JdbcTransaction() async run() {}", [
    Code.RepeatedAnnotation,
    "JdbcTransaction",
    "@JdbcTransaction is written twice here. Keep one.",
  ]);
  const wrongTarget: [number, string, string] = [
    Code.WrongTarget,
    "JdbcTransaction",
    "@JdbcTransaction works only on a class's method that has a body. Move it to one.",
  ];
  cases.members("on a field", "@JdbcTransaction() run = async () => {};", wrongTarget);
  cases.members("on a getter", "@JdbcTransaction get run() { return Promise.resolve(); }", wrongTarget);
  cases.members("on a parameter", "async run(@JdbcTransaction() id: string) {}", wrongTarget);
  cases.members("on an overload", "@JdbcTransaction() run(): Promise<void>; async run() {}", wrongTarget);
  cases.file("on a class", "@JdbcTransaction() export class Subject {}", wrongTarget);
  cases.file(
    "on an abstract method",
    "export abstract class Subject { @JdbcTransaction() abstract run(): Promise<void>; }",
    wrongTarget,
  );
  cases.file("on a function", "@JdbcTransaction() export async function run() {}", wrongTarget);
  cases.members("the key on a constructor's parameter", "constructor(@IdempotencyKey id: string) {}", [
    Code.WrongTarget,
    "IdempotencyKey",
  ]);
  cases.members("on a #private method", "@JdbcTransaction() async #run() {}");
  cases.file("in a class expression", "export const Subject = class { @JdbcTransaction() async run() {} };");

  cases.file(
    "aliases, namespaces and re-exports count",
    `import { Idempotent as Aliased } from "onceward"; import * as ns from "onceward"; import { Once, all } from "./barrel.js";
     const Copied = Idempotent; const { Idempotent: Taken } = ns;
     export class Subject { @Aliased async a() {} @ns.Idempotent() async b() {} @Once async c() {} @all.Idempotent async d() {} @Copied async e() {} @Taken async f() {} }`,
    ...["Aliased", "ns.Idempotent", "Once", "all.Idempotent", "Copied", "Taken"].map((name): [number, string] => [
      Code.MissingKey,
      name,
    ]),
  );
  cases.file(
    "another package's annotation does not",
    `export function scoped() { const Idempotent = (..._: unknown[]): any => {}; return class { @Idempotent({ ttl: "x" }) run() {} }; }`,
    ...(cases === legacy ? [[1206, "@"] as [number, string]] : []),
  );

  cases.members("not a promise", "@JdbcTransaction run(): number { return 1; }", [
    Code.NotAPromise,
    "number",
    "@JdbcTransaction needs a method that returns a Promise, but this one returns number. Make it async.",
  ]);
  cases.members("sometimes a promise", "@JdbcTransaction run(a: boolean) { return a ? Promise.resolve(1) : 1; }", [
    Code.NotAPromise,
    "run",
  ]);
  cases.members("anything", "@JdbcTransaction run(): any {}", [Code.NotAPromise, "any"]);
  cases.members("a promise without async", "@JdbcTransaction run() { return Promise.resolve(1); }");
  cases.members(
    "generators",
    "@JdbcTransaction async *a() {} @JdbcTransaction *b() {}",
    [Code.Generator, "*"],
    [Code.Generator, "*"],
  );
  cases.members(
    "var over a parameter",
    "@JdbcTransaction async run({ id }: { id: string }) { if (id) { var id: string; } }",
    [
      Code.RedeclaredParameter,
      "id",
      "This 'var' redeclares the parameter 'id', and would hide its value in the wrapper. Rename it, or assign without 'var'.",
    ],
  );
  cases.members(
    "var in a nested function, and let",
    "@JdbcTransaction async run(id: string) { { let id; } return () => { var id; }; }",
  );

  cases.members(
    "@Idempotent with @Deduplicated",
    `@Idempotent({ key: "#id" }) @Deduplicated async run(id: IdempotencyKey) {}`,
    [Code.ConflictingAnnotations, "Deduplicated"],
  );
  cases.members("both transactions", "@JdbcTransaction @ResourceTransaction async run() {}", [
    Code.ConflictingAnnotations,
    "ResourceTransaction",
  ]);
  cases.members(
    "joined to two phases",
    `@ResourceTransaction @Idempotent({ key: "#id", completion: "join-transaction" }) async run(id: string) {}`,
    [Code.ConflictingAnnotations, `"join-transaction"`],
  );
  cases.members(
    "autonomous beside two phases",
    `@ResourceTransaction @Idempotent({ key: "#id" }) async run(id: string) {}`,
  );

  cases.members("the key as a decorator", "@Deduplicated async run(a: number, @IdempotencyKey id: string) {}");
  cases.members("the key as both", "@Deduplicated async run(@IdempotencyKey() id: IdempotencyKey) {}");
  cases.file(
    "the key's type under other names",
    `import type { IdempotencyKey as K } from "onceward"; type CommandId = K & { brand: 1 };
     export class Subject { @Deduplicated async a(id: CommandId) {} @Deduplicated async b(id: import("onceward").IdempotencyKey) {} }`,
  );
  cases.members("no key parameter", "@Deduplicated async run(id: string) {}", [
    Code.KeyParameterCount,
    "Deduplicated",
    "@Deduplicated needs a key. Mark one string parameter with @IdempotencyKey, or give it the type IdempotencyKey.",
  ]);
  cases.file(
    "an app's own type of that name",
    "export namespace own { type IdempotencyKey = string; export class Subject { @Deduplicated async run(id: IdempotencyKey) {} } }",
    [Code.KeyParameterCount, "Deduplicated"],
  );
  cases.members("two key parameters", "@Deduplicated async run(@IdempotencyKey a: string, b: IdempotencyKey) {}", [
    Code.KeyParameterCount,
    "b",
    "A call has one key, and 'a' is already it. Make 'b' a plain string.",
  ]);
  for (const parameter of [
    "@IdempotencyKey id: number",
    "id?: IdempotencyKey",
    "id: IdempotencyKey | null",
    "id: IdempotencyKey = 'a'",
    "@IdempotencyKey ...id: string[]",
  ]) {
    cases.members(parameter, `@Deduplicated async run(${parameter}) {}`, [Code.KeyParameterType, "id"]);
  }
  cases.members("the key alone", "async run(@IdempotencyKey id: string) {}", [
    Code.KeyWithoutDeduplicated,
    "IdempotencyKey",
    "@IdempotencyKey protects nothing without @Deduplicated. Add that to the method.",
  ]);
  cases.members("the key's type on a helper", "async run(id: IdempotencyKey) {}");
}

legacy.members(
  "an endpoint needs no key, codec or promise",
  `@Post() @Idempotent({ ttl: TTL }) a(@Body() body: object) { return body; } @Idempotent @Get() b() {}`,
);
legacy.members(
  "what an endpoint refuses",
  `@Post() @Idempotent({ key: "#id", codec: "json", completion: "autonomous" }) async run(id: string) { return id; }`,
  [
    Code.NotForEndpoints,
    "key",
    "An HTTP endpoint takes no 'key': the request brings its own in the Idempotency-Key header, and a second would give one call two identities. Remove it.",
  ],
  [
    Code.NotForEndpoints,
    "codec",
    "An HTTP endpoint takes no 'codec': the response is stored by the built-in StoredResponseCodec. Remove it.",
  ],
  [
    Code.NotForEndpoints,
    "completion",
    "An HTTP endpoint takes no 'completion': the record completes after the response is captured, outside any method's transaction. Remove it.",
  ],
);
legacy.members("a stream of events cannot be an endpoint", "@Sse() @Idempotent() run() {}", [
  Code.EventStream,
  "Idempotent",
  "Nest begins the response of an @Sse route before a key can be checked. Remove @Idempotent, and start the work from a route of its own.",
]);
legacy.members("a stream of events may open in a transaction", "@Sse() @JdbcTransaction async run() {}");
legacy.members("an endpoint with a transaction needs a promise", "@Post() @Idempotent @JdbcTransaction run() {}", [
  Code.NotAPromise,
  "run",
]);
legacy.file(
  "an app's own Post is no route",
  "export namespace own { const Post = (): MethodDecorator => () => {}; export class Subject { @Post() @Idempotent async run() {} } }",
  [Code.MissingKey, "Idempotent"],
);
standard.members(
  "another parameter decorator is still the compiler's to refuse",
  "@Deduplicated async run(@IdempotencyKey @Body() id: string) {}",
  [1206, "@"],
);
standard.run();
legacy.run();

for (const experimentalDecorators of [false, true]) {
  const tidy = new Cases(`noUnusedLocals, experimentalDecorators ${experimentalDecorators}`, {
    options: { noUnusedLocals: true, noUnusedParameters: true, experimentalDecorators },
  });
  tidy.file(
    "a name that only an annotation uses is used",
    `const POLICY = "db"; export class Subject {
       @Deduplicated async a(@IdempotencyKey id: string) { return this.#b() + id; }
       @JdbcTransaction({ policy: POLICY }) async #b() {} @ResourceTransaction async c() {} }`,
    [6133, "Idempotent"],
  );
  tidy.file(
    "so is one that only a key reads",
    `export const all = [JdbcTransaction, ResourceTransaction];
     export class Subject { private region = "eu"; private spare = 1; constructor(private readonly shop: string) {}
       @Deduplicated async a(id: IdempotencyKey) {}
       @Idempotent({ key: "#root.target.region + #root.target.shop + #id + #p1.a + #b" })
       async b(id: string, { a }: { a: 1 }, { b }: { b: 1 }, unread: string) {} }`,
    [6133, "spare"],
    [6133, "unread"],
  );
  tidy.run();
}
