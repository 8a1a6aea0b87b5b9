import { Cases } from "../../test/transformer/cases.js";
import { Code } from "../codes.js";

const TYPES = `
  import type { Kysely } from "kysely"; import type { PoolClient } from "pg"; import type { Readable, Writable } from "node:stream";
  import type { Json, Tree, Id, Color, Dto, Dated, Service, Hidden, Shown, Getter, Endless, Failure } from "./types.js";`;
const files = {
  "types.ts": `
    export type Json = null | boolean | number | string | JsonList | { [name: string]: Json | undefined };
    interface JsonList extends Array<Json> {}
    export interface Tree { value: number; children: Tree[]; parent?: Tree }
    declare const brand: unique symbol;
    export type Id = string & { readonly [brand]: true };
    export enum Color { Red, Green = "green" }
    export class Dto { id = ""; private secret = 1; static make() { return new Dto(); } }
    export class Dated { lines: { at: Date }[] = []; }
    export class Service { id = ""; total() { return 1; } }
    export class Hidden { #value = 1; }
    export class Shown { #value = 1; toJSON() { return this.#value; } }
    export class Getter { get id() { return ""; } }
    export class Failure extends Error { status = 1; }
    export interface Endless<T> { value: T; next: Endless<T[]>; other: Endless<{ held: T }> }`,
};
const cases = new Cases("types", { prelude: TYPES, files, options: { types: ["node"] } });

function returning(codec: string, type: string, message?: string | true) {
  const method = `@Idempotent({ key: "#id", codec: "${codec}" }) async run<T>(id: string): Promise<${type}> { throw id; }`;
  const error: [number, string, string?] = [Code.UnfaithfulCodec, `"${codec}"`];
  if (typeof message === "string") error.push(message);
  cases.members(`${codec} ${message ? "refuses" : "takes"} ${type}`, method, ...(message ? [error] : []));
}

const PLAIN = [
  "string | number | boolean | null | undefined",
  "{ a?: string; b: number | undefined }",
  "readonly [string, number?]",
  "Record<string, string[]>",
  "Json",
  "Tree",
  "Id",
  "Color",
  "Dto",
  "Readonly<Dto> & { more: 1 }",
  "Endless<string>",
  "T",
  "T[]",
  "any",
  "unknown",
  "object",
  "never",
];
const RICH = [
  "Date",
  "bigint",
  "Map<string, Date>",
  "ReadonlySet<bigint>",
  "Buffer",
  "Uint8Array",
  "ArrayBuffer",
  "Float64Array",
  "(string | undefined)[]",
  "Dated",
  "Date & { brand: 1 }",
];
const LOST = [
  "symbol",
  "() => void",
  "{ f?: () => void }",
  "Service",
  "Readonly<Service>",
  "Hidden",
  "Shown",
  "Getter",
  "Error",
  "Failure",
  "RegExp",
  "URL",
  "Map<string, Service>",
  "{ p: Promise<1> }",
  "Iterable<string>",
  "typeof Dto",
];
for (const type of PLAIN) for (const codec of ["json", "structured"]) returning(codec, type);
for (const type of RICH) {
  returning("json", type, true);
  returning("structured", type);
}
for (const type of LOST) for (const codec of ["json", "structured"]) returning(codec, type, true);
returning("own", "Service");
returning(
  "json",
  "Dated | null",
  `The codec "json" would not give back 'result.lines[].at', an instance of Date. Use the codec "structured", which keeps it.`,
);
returning(
  "structured",
  "Service[]",
  `The codec "structured" would not give back 'result[]', an instance of Service with the method 'total'. Return plain data, or register a codec of your own.`,
);

cases.members("a value needs a codec", `@Idempotent({ key: "#id" }) async run(id: string) { return id; }`, [
  Code.MissingCodec,
  "Idempotent",
  `Duplicates get this method's result, string, so it needs a 'codec'. Add codec: "json", "structured" or one of your own.`,
]);
cases.members("so does any", `@Idempotent({ key: "#id" }) async run(id: string): Promise<any> {}`, [
  Code.MissingCodec,
  "Idempotent",
]);
cases.members("void takes none", `@Idempotent({ key: "#id", codec: "json" }) async run(id: string) {}`, [
  Code.NeedlessCodec,
  "codec",
  "A Promise<void> method has no result to store. Remove 'codec', or return a value.",
]);
cases.members(
  "what an overload promises counts",
  `run(id: string): Promise<Date>; @Idempotent({ key: "#id", codec: "json" }) async run(id: string): Promise<unknown> { return id; }`,
  [Code.UnfaithfulCodec, `"json"`],
);

for (const type of [
  ...PLAIN,
  ...RICH,
  "RegExp",
  "URL",
  "URLSearchParams",
  "Service",
  "Readonly<Service>",
  "Shown",
  "Getter",
  "{ id(): string }",
]) {
  cases.members(`an argument may be ${type}`, `@Deduplicated async run<T>(id: IdempotencyKey, value: ${type}) {}`);
}
for (const type of [
  "() => void",
  "symbol",
  "Promise<string>",
  "Readable",
  "Writable",
  "ReadableStream",
  "WritableStream",
  "NodeJS.ReadableStream",
  "AsyncIterable<1>",
  "WeakMap<object, 1>",
  "WeakSet<object>",
  "Generator<1>",
  "IterableIterator<1>",
  "Hidden",
  "Set<Hidden>",
  "Failure",
  "Blob",
]) {
  cases.members(`an argument may not be ${type}`, `@Deduplicated async run(id: IdempotencyKey, value: ${type}) {}`, [
    Code.NoCanonicalForm,
    "value",
  ]);
}
cases.members(
  "the way to it is named",
  "@Deduplicated async run(id: IdempotencyKey, ...rest: { hooks: { done?: () => void } }[]) {}",
  [
    Code.NoCanonicalForm,
    "rest",
    "'rest[].hooks.done' is a function, so a duplicate's arguments cannot be compared with the first call's. Pass plain data, and keep the rest on the object.",
  ],
);

cases.members("a returned connection", "@JdbcTransaction async run(db: Kysely<{}>) { return db; }", [
  Code.EscapingConnection,
  "run",
  "'result' is a Kysely, which is closed once the transaction ends. Finish the work in the method, and return data.",
]);
cases.members("a client in an object", "@ResourceTransaction async run(client: PoolClient) { return [{ client }]; }", [
  Code.EscapingConnection,
  "run",
]);
cases.file(
  "a returned context",
  `import { managedTransaction } from "onceward"; export class Subject { @ResourceTransaction async run() { return managedTransaction().get(); } }`,
  [Code.EscapingConnection, "run"],
);
cases.file(
  "an app's own Transaction",
  "interface Transaction { id: string } export class Subject { @JdbcTransaction async run(t: Transaction) { return t; } }",
);
cases.run();

const registered = new Cases("Register", {
  prelude: `import type { Receipt } from "./options.js"; import type { CodecName, ResourcePolicyName, TransactionPolicyName } from "onceward";`,
  files: {
    "options.ts": `
      import { JdbcTransaction, type OncewardOptions, type PayloadCodec } from "onceward";
      export class Receipt { id = ""; total() { return 1; } }
      declare const receipt: PayloadCodec<Receipt>; declare const anything: PayloadCodec<unknown>; declare const store: any;
      class Audit { @JdbcTransaction({ policy: "orders-db" }) async write() {} }
      export const options = {
        store, codecs: { receipt, anything }, transactions: { "orders-db": {} }, listeners: [() => new Audit().write()],
        deduplication: { plain: {}, coded: { codec: "receipt" }, strict: { codec: "json" as const } },
      } satisfies OncewardOptions;
      declare module "onceward" { interface Register { options: typeof options } }`,
  },
});
const coded = (codec: string, type: string) =>
  `@Idempotent({ key: "#id", codec: "${codec}" }) async run<T>(id: string): Promise<${type}> { throw id; }`;
const under = (policy: string, type: string) =>
  `@Deduplicated({ policy: "${policy}" }) async run(id: IdempotencyKey): Promise<${type}> { throw id; }`;
for (const sound of [
  coded("receipt", "Receipt"),
  coded("receipt", "T"),
  coded("anything", "Date"),
  coded("json", "string"),
  under("coded", "Receipt"),
  under("default", "Date"),
  "@JdbcTransaction async run() {}",
]) {
  registered.members(sound, sound);
}
registered.members("a wrong codec", coded("reciept", "Receipt"), [
  Code.UnregisteredName,
  `"reciept"`,
  `"reciept" is not under 'codecs' in the options. Did you mean 'receipt'?`,
]);
registered.members("a wrong policy", `@JdbcTransaction({ policy: "users" }) async run() {}`, [
  Code.UnregisteredName,
  `"users"`,
  `"users" is not under 'transactions' in the options. Add it there; so far it has 'default', 'orders-db'.`,
]);
registered.members("a default policy that does not exist by itself", "@ResourceTransaction async run() {}", [
  Code.UnregisteredName,
  "ResourceTransaction",
]);
registered.members("a codec for another type", coded("receipt", "string"), [
  Code.CodecForAnotherType,
  `"receipt"`,
  `The codec "receipt" is for Receipt, but the method's result is string. Use a PayloadCodec<string>.`,
]);
registered.members("a codec for less than the result", coded("receipt", "Receipt | null"), [
  Code.CodecForAnotherType,
  `"receipt"`,
]);
registered.members("a policy's default codec", under("plain", "Receipt"), [Code.UnfaithfulCodec, "Promise<Receipt>"]);
registered.members("a policy's own codec", under("strict", "Date"), [Code.UnfaithfulCodec, "Promise<Date>"]);
registered.file(
  "the names are types",
  `export const codecs: CodecName[] = ["json", "receipt", "other"]; export const policies: TransactionPolicyName[] = ["default", "orders-db"];
   export const none: ResourcePolicyName = "default";`,
  [2322, `"other"`],
  [2322, "none"],
);
registered.run();
