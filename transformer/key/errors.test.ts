import { Cases } from "../../test/transformer/cases.js";
import { Code } from "../codes.js";

const cases = new Cases("key errors", {
  prelude: `import type { Order, UserId, Shape, Money } from "./types.js"; import { Level } from "./types.js";`,
  files: {
    "types.ts": `
      export type UserId = string & { readonly __brand: "UserId" };
      export enum Level { Low, High }
      export class Money { private cents = 0; text() { return String(this.cents); } }
      export type Shape = { kind: "circle"; radius: number } | { kind: "square"; side: number };
      export interface Order {
        orderId: string; count: number; big: bigint; paid: boolean; note?: string; parent: Order | null;
        at: Date; tags: string[]; pair: [string, number]; headers: Record<string, string>; loose: any; data: unknown;
        id(): string; line(index: number, prefix?: string): string; find(): string | undefined; maybe?(): string;
        pick(name: "a"): string; pick(name: "b"): Date; echo<T>(value: T): T; all(...names: string[]): string;
      }`,
  },
});

function key(expression: string, ...expected: [number, string, string?][]) {
  keyOn("order: Order", expression, ...expected);
}

function keyOn(parameters: string, expression: string, ...expected: [number, string, string?][]) {
  const method = `@Idempotent({ key: ${JSON.stringify(expression)} }) async run(${parameters}) {}`;
  cases.members(`${expression.slice(0, 70)} on (${parameters})`, `private region = "eu"; ${method}`, ...expected);
}

for (const sound of [
  "#order.orderId",
  "  #order . orderId\n",
  "#p0.count",
  "#a0.big",
  "#root.args[0].id()",
  "#root.target.region + #order.count",
  "#order['orderId']",
  "#order.tags[0]",
  "#order.tags[#order.count]",
  "#order.pair[1]",
  "#order.headers['x-id'] + #order.headers.host + #order.headers[#order.orderId]",
  "#order.note ?: #order.orderId",
  "#order.parent?.orderId ?: 'root'",
  "#order.parent?.at.getTime() ?: 0",
  "#order.parent?.['orderId'] ?: 'root'",
  "#order.parent != null ? #order.parent.orderId : #order.orderId",
  "#order.parent ne null AND #order.parent.count GT 1 ? #order.note : 'small'",
  "not #order.paid || #order.big >= 1 ? #order.line(1, #order.note) : #order.line(-1)",
  "#order.at < #order.at ? 'a' : 'b'",
  "#order.loose.anything.at.all(1)[2]",
  "#order.pick('a') + #order.echo(1) + #order.all('a', 'b')",
  "#order.orderId.toLowerCase().substring(0, 8) + ':' + #order.paid",
  "#order.at.toISOString() + #order.tags.join(',') + #order.count.toString(16)",
  '(#order.count + 1L) + \'it\'\'s\' + "a ""b"""',
]) {
  key(sound);
}
keyOn("id: UserId, level: Level", "#id + #level");
keyOn("id = 'anonymous'", "#id");
keyOn("{ orderId: id }: Order", "#id + #p0.count");
keyOn("first: string, ...rest: Order[]", "#rest[0].orderId + #p2.orderId");
keyOn("this: { region: string }, id: string", "#p0 + #root.target.region");
keyOn("p1: string", "#p1");
keyOn("root: { id: string }", "#root.id");
keyOn("größe: string", "#größe");
keyOn("shape: Shape", "#shape.kind == 'circle' ? #shape.radius : #shape.side");
keyOn("money: Money", "#money.text()");
cases.members(
  "a generic parameter has its constraint's members",
  `@Idempotent({ key: "#x.orderId" }) async run<T extends Order>(x: T) {}`,
);
cases.members(
  "a static method's target is its class",
  `static area = "eu"; @Idempotent({ key: "#root.target.area + #id" }) static async run(id: string) {}`,
);

key("#order.", [Code.KeySyntax, ".", "Expected a member's name, but the key ends."]);
key("#order.orderId +", [Code.KeySyntax, "+", "Expected a value, but the key ends."]);
key("order.orderId", [Code.KeySyntax, "order", "Expected a value, but found 'order'. Did you mean '#order'?"]);
key("#order.orderId #order.count", [
  Code.KeySyntax,
  "#order",
  "Expected an operator, such as '+', but found '#order'.",
]);
key("(#order.orderId", [Code.KeySyntax, "d", "Expected ')', but the key ends."]);
key("#order.paid ? 'a'", [Code.KeySyntax, "'", "Expected ':', but the key ends."]);
key("#order.note ?? 'x'", [
  Code.KeySyntax,
  "??",
  "Expected an operator, such as '+', but found '??'. Did you mean '?:'?",
]);
key("#order.id() + 'x", [
  Code.KeySyntax,
  "'x",
  "This text has no closing quote. Add ' at its end, and double any ' inside it.",
]);
key("#order.id() + 9007199254740993", [Code.KeySyntax, "9007199254740993"]);
key("#root.args[#order.count]", [Code.KeySyntax, "#order"]);
key("   ", [Code.KeySyntax, " "]);
key(`${"(".repeat(400)}#order${")".repeat(400)}`, [Code.KeySyntax, `${"(".repeat(400)}#order${")".repeat(400)}`]);
key("#order.id() \u001b", [Code.KeySyntax, "\\u001b", "Expected an operator, such as '+', but found '\\u001b'."]);

const FIX =
  "are not supported in a key. Compute the value in TypeScript, and pass it as a parameter or return it from a method.";
for (const [expression, span, feature] of [
  ["T(java.util.UUID).randomUUID()", "T", "Type references, T(...),"],
  ["new String(#order)", "new", "Constructors ('new')"],
  ["@keys.of(#order)", "@", "Bean references"],
  ["#order.orderId = 'x'", "=", "Assignments"],
  ["#order.tags.![length]", ".![", "Projections"],
  ["#order.tags.?[length > 1]", ".?[", "Selections"],
  ["{#order.orderId}", "{", "Inline lists and maps"],
  ["#{#order.orderId}", "#{", "Templates and placeholders"],
  ["#order.count * 2", "*", "Arithmetic operators other than '+'"],
  ["#order.orderId matches 'a'", "matches", "Regular expressions ('matches')"],
  ["#this", "#this", "References to '#this'"],
  ["#hash(#order)", "#hash", "Function calls"],
]) {
  key(expression, [Code.UnsupportedSpel, span, `${feature} ${FIX}`]);
}

key("#ordr.orderId", [
  Code.UnknownParameter,
  "#ordr",
  "'#ordr' is not a parameter of this method. Did you mean '#order'?",
]);
key("#command", [Code.UnknownParameter, "#command", "'#command' is not a parameter of this method. It has '#order'."]);
key("#p1", [
  Code.UnknownParameter,
  "#p1",
  "This method has no parameter at position 1. Its positions run from 0 to 0.",
]);
key("#root.args[3]", [Code.UnknownParameter, "#root.args[3]"]);
key("#root.methodName", [Code.UnknownParameter, "#root"]);

key("#order.ordrId", [Code.UnknownMember, "ordrId", "'ordrId' is not a member of Order. Did you mean 'orderId'?"]);
key("#order['ordrId']", [Code.UnknownMember, "'ordrId'"]);
key("#order.pair[2]", [Code.UnknownMember, "2"]);
key("#order.data.id", [Code.UnknownMember, "id", "'id' is not a member of unknown. It has none."]);
key("#order[#order.orderId]", [
  Code.UnknownMember,
  "#order.orderId",
  "Order cannot be indexed by any string. Name one of its members.",
]);
key("#order.toString()", [Code.UnknownMember, "toString"]);
keyOn("money: Money", "#money.cents", [
  Code.UnknownMember,
  "cents",
  "'cents' is not a member of Money. It has 'text'.",
]);
key("#order.a + #order.b", [Code.UnknownMember, "a"], [Code.UnknownMember, "b"]);

key("#order.orderId()", [Code.BadCall, "orderId", "'orderId' is a property, not a method. Remove the brackets."]);
key("#order.line()", [Code.BadCall, "line()"]);
key("#order.id(1)", [Code.BadCall, "id(1)", "'id' cannot be called with (number). Its type is () => string."]);
key("#order.line('1')", [Code.BadCall, "line('1')"]);
key("#order.all(#order.note)", [Code.BadCall, "all(#order.note)"]);

key("'fixed' + 1", [
  Code.ConstantKey,
  "'fixed' + 1",
  "The key is constant, so every call would replay the first. Build it from a parameter: '#name'.",
]);
key("'#order.orderId'", [Code.ConstantKey, "'#order.orderId'"]);

key("#order.note", [
  Code.NullableKey,
  "#order.note",
  "'#order.note' may be null or undefined. Make it required, or give it a fallback with '?:'.",
]);
key("#order.parent.orderId", [
  Code.NullableKey,
  "#order.parent",
  "'#order.parent' may be null or undefined. Make it required, or follow it with '?.' and give a fallback with '?:'.",
]);
key("#order.parent?.orderId", [Code.NullableKey, "#order.parent?.orderId"]);
key("'a' + #order.note", [Code.NullableKey, "#order.note"]);
key("#order.note ?: #order.find()", [Code.NullableKey, "#order.note ?: #order.find()"]);
key("#order.maybe()", [Code.NullableKey, "maybe"]);
key("#order.id() + null", [Code.NullableKey, "null"]);
keyOn("id?: string", "#id", [Code.NullableKey, "#id"]);
keyOn("id: string | null = 'a'", "#id", [Code.NullableKey, "#id"]);
keyOn("{ id } = { id: 'a' }", "#p0.id", [Code.NullableKey, "#p0"]);
keyOn("shape: Shape", "#shape.radius", [Code.NullableKey, "#shape.radius"]);

key("#order", [
  Code.KeyType,
  "#order",
  "'#order' has type Order, but a key must be a string, number or bigint. Use a member or a method that gives one.",
]);
key("#order.id", [
  Code.KeyType,
  "#order.id",
  "'#order.id' has type () => string, but a key must be a string, number or bigint. Call it: add '()'.",
]);
key("#order.paid", [Code.KeyType, "#order.paid"]);
key("#order.data", [Code.KeyType, "#order.data"]);
key("#order.pick('b')", [Code.KeyType, "#order.pick('b')"]);
key("'a' + #order.at", [Code.KeyType, "#order.at"]);
key("#order.count + #order.big", [
  Code.KeyType,
  "#order.count + #order.big",
  "'+' cannot add number and bigint. Put text between them: + ':' +.",
]);
key("#order.note ? 'a' : 'b'", [
  Code.KeyType,
  "#order.note",
  "'#order.note' has type string, but a condition must be a boolean. Compare it, as in '!= null'.",
]);
key("#order.count == '1' ? 'a' : 'b'", [
  Code.KeyType,
  "#order.count == '1'",
  "This compares number with string. Give both sides the same type.",
]);
key("#order.at == #order.at ? 'a' : 'b'", [Code.KeyType, "#order.at"], [Code.KeyType, "#order.at"]);
keyOn("shape: Shape", "#shape.kind == 'cirle' ? 1 : 2", [
  Code.KeyType,
  "'cirle'",
  "The other side is never 'cirle'. Did you mean 'circle'?",
]);

cases.members(
  "the span counts escapes as they are written",
  String.raw`@Idempotent({ key: '\'\u{1F600}\x41\u0042\'' + "" }) async a() {}
   @Idempotent({ key: '\'\u{1F600}😀\x41\u0042\' +${"\\\r\n"} #order.nope' }) async b(order: Order) {}
   @Idempotent({ key: ${"`'x' +\r\n #order.nada`"} }) async c(order: Order) {}`,
  [Code.ConstantKey, String.raw`'\'\u{1F600}\x41\u0042\'' + ""`],
  [Code.UnknownMember, "nope"],
  [Code.UnknownMember, "nada"],
);
cases.file(
  "a key from a const is reported where it is used",
  `const KEY = "#order.nope"; export class Subject { @Idempotent({ key: KEY }) async run(order: Order) {} }`,
  [Code.UnknownMember, "KEY"],
);
cases.run();

const loose = new Cases("key errors without strict", { options: { strict: false } });
loose.members("a required member passes", `@Idempotent({ key: "#a.id ?: #a.id + 1" }) async run(a: { id: string }) {}`);
loose.members("an untyped parameter passes", `@Idempotent({ key: "#a.id" }) async run(a) {}`);
loose.members(
  "a comparison with null passes",
  `@Idempotent({ key: "#a != null ? #a.id : 'x'" }) async run(a: { id: string }) {}`,
);
loose.members("an optional member is refused", `@Idempotent({ key: "#a.id" }) async run(a: { id?: string }) {}`, [
  Code.NullableKey,
  "#a.id",
]);
loose.run();
