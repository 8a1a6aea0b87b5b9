import { Cases } from "../../test/transformer/cases.js";
import { Code } from "../codes.js";

const RUN = `@Idempotent({ key: "#id" }) async run(id: string) {}`;
const SCOPED = `@Idempotent({ key: "#id", scope: "shared" }) async run(id: string) {}`;
const cases = new Cases("scopes", {
  files: {
    "other.ts": `import { Deduplicated, type IdempotencyKey, JdbcTransaction } from "onceward";
      export class Twin { @Deduplicated async run(id: IdempotencyKey) {} }
      export class Plain { @JdbcTransaction async run() {} }`,
    "heir.ts": `import { Parent as Renamed } from "./case-0.js"; class Middle extends Renamed {} export class Far extends Middle {}`,
  },
});
const inherited: [number, string] = [Code.InheritedScope, "Idempotent"];

cases.file("heirs in another file", `export abstract class Parent { ${RUN} }`, [
  Code.InheritedScope,
  "Idempotent",
  `Middle and Far both run this method, so each would replay the other's results. Annotate a method in each class, or add scope: "Parent.run" to share its keys on purpose.`,
]);
cases.file("a concrete class and its heir", `export class Subject { ${RUN} } class Heir extends Subject {}`, inherited);
cases.file(
  "an abstract class with one heir",
  `export abstract class Subject { ${RUN} } abstract class Middle extends Subject {} class Heir extends Middle {}`,
);
cases.file(
  "an heir that overrides",
  `export class Subject { ${RUN} } class Heir extends Subject { override async run() {} } class Last extends Heir {}`,
);
cases.file(
  "an heir that calls super",
  `export class Subject { ${RUN} } class Heir extends Subject { override run(id: string) { return super.run(id); } }`,
  inherited,
);
cases.file("a scope shared on purpose", `export class Subject { ${SCOPED} } class Heir extends Subject {}`);
cases.file(
  "a #private method",
  `export class Subject { ${RUN.replace("run", "#run")} } class Heir extends Subject { async #run() {} }`,
  inherited,
);
cases.file(
  "a static method that ignores its class",
  `export class Subject { ${RUN.replace("async", "static async")} } class Heir extends Subject {}`,
);
cases.file(
  "one that does not",
  `export class Subject { ${RUN.replace("async", "static async").replace("{}", "{ this.name; }")} } class Heir extends Subject {}`,
  inherited,
);
cases.file(
  "a mixin",
  `function mix<T extends new (...args: any[]) => object>(Base: T) { abstract class Subject extends Base { ${RUN} } return Subject; }
   class A extends mix(Date) {} class B extends mix(Error) {}`,
  inherited,
);

cases.file("the same names in another file", `export class Twin { ${RUN} }`, [
  Code.SharedScope,
  "Idempotent",
  `Another method in onceward/virtual/other.ts has the default scope "Twin.run", so each would replay the other's results. Give the newer one a 'scope' of its own.`,
]);
cases.file("a namesake with no scope at all", `export class Plain { ${RUN} }`);
cases.file(
  "a namesake with a scope of its own",
  `export class Subject { ${RUN} } namespace old { class Subject { ${SCOPED} } }`,
);
cases.members(
  "a static and an instance method",
  `${RUN} ${RUN.replace("async", "static async")}`,
  [Code.SharedScope, "Idempotent"],
  [Code.SharedScope, "Idempotent"],
);

cases.file("a class named by its const", `export const Subject = class { ${RUN} };`);
cases.file("a class with no name", `export default class { ${RUN} }`, [Code.NoDefaultScope, "Idempotent"]);
cases.file("one with a scope", `export default class { ${SCOPED} }`);
cases.members("a computed name", RUN.replace("async run", "async [Symbol.match]"), [Code.NoDefaultScope, "Idempotent"]);
cases.members("a name that is too long", RUN.replace("run", "r".repeat(128)), [Code.BadName, "Idempotent"]);
cases.run();
