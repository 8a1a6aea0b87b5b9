import assert from "node:assert/strict";
import { on } from "node:events";
import { createInterface } from "node:readline";
import { test } from "uvu";
import { type Files, type Outcome, PLUGIN, Project, tsconfig } from "../../test/harness/project.js";
import { Code } from "../codes.js";

/** With isolatedModules the builder emits no file but the edited one, so it needs the most help. */
const config = (options = {}, rest = {}) =>
  tsconfig({ types: [], lib: ["es2022"], isolatedModules: true, ...options }, rest);

const event = (member: string) => ({ "src/event.ts": `export interface Placed { ${member}: string }` });
const ttl = (text: string) => ({ "src/ttl.ts": `export const TTL: string = "${text}";` });
const ORDERS = `import { Idempotent } from "onceward";
import { type Placed, TTL } from "./barrel.js";
export class Orders {
  @Idempotent({ key: "#event.orderId", ttl: TTL })
  async onPlaced(event: Placed) {}
}`;

function app(files: Files = {}, links = {}) {
  const barrel = `export * from "./event.js"; export * from "./ttl.js";`;
  const sources = { ...event("orderId"), ...ttl("PT1S"), "src/barrel.ts": barrel, "src/orders.ts": ORDERS };
  return new Project({ "tsconfig.json": config(), ...sources, ...files }, links);
}

const codesIn = (output: string) => Array.from(output.matchAll(/error TS(\d+)/g), (match) => Number(match[1]));

function assertErrors({ status, output }: Outcome, ...codes: number[]) {
  assert.deepEqual(codesIn(output), codes, output);
  assert.equal(status === 0, codes.length === 0, output);
}

async function assertRefusesToLoad(project: Project, file: string, message: RegExp) {
  const { status, output } = await project.node(file);
  assert.equal(status, 1);
  assert.match(output, /NotTransformedError/);
  assert.match(output, message);
}

test("a plain build reports every error at its place, and its output refuses to load", async () => {
  const project = app({ ...event("orderID"), ...ttl("30s") });
  assert.deepEqual(await project.tspc(), {
    status: 2,
    output:
      "src/orders.ts(4,30): error TS970203: 'orderId' is not a member of Placed. Did you mean 'orderID'?\n" +
      'src/orders.ts(4,45): error TS970105: The ttl "30s" is not an ISO-8601 duration. Did you mean "PT30S"?\n',
  });
  await assertRefusesToLoad(project, "out/orders.js", /@Idempotent on onPlaced was not transformed/);
});

test("--noEmit and --noEmitOnError fail, and write nothing", async () => {
  const project = app(event("id"));
  assertErrors(await project.tspc("--noEmit"), Code.UnknownMember);
  assertErrors(await project.tspc("--noEmitOnError"), Code.UnknownMember);
  assert.ok(!project.has("out"));
});

test("a faulty annotation that the compiler would drop still stops the module", async () => {
  const source = `import { Idempotent } from "onceward"; export class A { @Idempotent async #run() {} }`;
  const project = app({ "tsconfig.json": config({ experimentalDecorators: true }), "src/a.ts": source });
  assertErrors(await project.tspc(), Code.MissingKey);
  await assertRefusesToLoad(project, "out/a.js", /@Idempotent on #run was not transformed/);
});

for (const typescript of ["typescript", "typescript-5"]) {
  test(`--incremental follows changes in other files, on ${typescript}`, async () => {
    const project = app({ "tsconfig.json": config({ incremental: true }) }, { typescript });
    assertErrors(await project.tsc());
    await assertRefusesToLoad(
      project,
      "out/orders.js",
      /"transform": "onceward\/transformer", "transformProgram": true/,
    );

    assertErrors(await project.tspc());
    assert.match(project.read("out/orders.js"), /ttl: 1000 /);
    assert.equal((await project.tspc("--listEmittedFiles")).output, "");

    project.write(event("id"));
    assertErrors(await project.tspc(), Code.UnknownMember);
    assertErrors(await project.tspc("--noEmit"), Code.UnknownMember);

    project.write({ ...event("orderId"), ...ttl("PT2S") });
    assertErrors(await project.tspc());
    assert.match(project.read("out/orders.js"), /ttl: 2000 /);
  });
}

test("-b follows changes in a referenced project", async () => {
  const library = (member: string, text: string) => ({
    "library/src/index.ts": `export interface Placed { ${member}: string } export const TTL = "${text}";`,
  });
  const project = app({
    ...library("orderId", "PT1S"),
    "library/tsconfig.json": config({ composite: true }),
    "tsconfig.json": config({ incremental: true }, { references: [{ path: "library" }] }),
    "src/barrel.ts": `export * from "../library/src/index.js";`,
  });
  assertErrors(await project.tspc("-b"));
  project.write(library("id", "PT1S"));
  assertErrors(await project.tspc("-b"), Code.UnknownMember);
  project.write(library("orderId", "PT3S"));
  assertErrors(await project.tspc("-b"));
  assert.match(project.read("out/orders.js"), /ttl: 3000 /);
});

test("--watch follows types, constants, scopes, heirs and registered names", async () => {
  const other = (text: string) => ({
    "src/other.ts": `import { Idempotent } from "onceward"; ${text} export const used = Idempotent;`,
  });
  const register = (policy: string) => ({
    "src/options.ts": `export const options = { transactions: { ${policy}: {} } };
      declare module "onceward" { interface Register { options: typeof options } }`,
  });
  const project = app({
    ...other(""),
    ...register("db"),
    "src/ledger.ts": `import { JdbcTransaction } from "onceward"; export class Ledger { @JdbcTransaction({ policy: "db" }) async post() {} }`,
  });
  const watcher = project.start("node_modules/ts-patch/bin/tspc.js", "--watch", "--preserveWatchOutput");
  const lines = on(createInterface(watcher.stdout), "line", { close: ["close"] });
  const after = async (files: Files) => {
    project.write(files);
    let output = "";
    while (!output.includes("Watching for file changes")) {
      const { done, value } = await lines.next();
      assert.ok(!done, output);
      output += `${value}\n`;
    }
    return codesIn(output);
  };
  try {
    assert.deepEqual(await after({}), []);
    // The second edit leaves the file's declarations as they were, so nothing but the constant leads to its user.
    for (const seconds of [2, 3]) {
      assert.deepEqual(await after(ttl(`PT${seconds}S`)), []);
      assert.match(project.read("out/orders.js"), new RegExp(`ttl: ${seconds}000 `));
    }
    assert.deepEqual(await after(event("id")), [Code.UnknownMember]);
    assert.doesNotMatch(project.read("out/orders.js"), /onceward\/generated/);
    assert.deepEqual(await after(event("orderId")), []);
    assert.match(project.read("out/orders.js"), /onceward\/generated/);

    const twin = `class Orders { @Idempotent({ key: "#id" }) async onPlaced(id: string) {} }`;
    assert.deepEqual(await after(other(twin)), [Code.SharedScope, Code.SharedScope]);
    assert.deepEqual(await after(other("")), []);
    const heir = `import { Orders } from "./orders.js"; class Heir extends Orders {}`;
    assert.deepEqual(await after(other(heir)), [Code.InheritedScope]);
    assert.deepEqual(await after(other("")), []);

    assert.deepEqual(await after(register("renamed")), [Code.UnregisteredName]);
    assert.doesNotMatch(project.read("out/ledger.js"), /onceward\/generated/);
  } finally {
    watcher.kill();
  }
});

test("two entries wrap once", async () => {
  const project = app({
    "tsconfig.json": config({ plugins: [PLUGIN, { ...PLUGIN, name: "again" }] }),
    "src/bad.ts": ORDERS.replace("Orders", "Bad").replace("orderId", "id"),
  });
  assertErrors(await project.tspc(), Code.UnknownMember);
  assert.equal(project.read("out/orders.js").split(".method(").length, 2);
});

test("a wrong entry fails loudly", async () => {
  const project = app({ "tsconfig.json": config({ plugins: [{ ...PLUGIN, transformProgram: undefined }] }) });
  const plain = await project.tspc();
  assert.notEqual(plain.status, 0);
  assert.match(plain.output, /loaded as a plain transformer[\s\S]*"transformProgram": true/);

  project.write({ "tsconfig.json": config({ plugins: [{ ...PLUGIN, transform: "onceward/transformers" }] }) });
  const misspelt = await project.tspc();
  assert.notEqual(misspelt.status, 0);
  assert.match(misspelt.output, /\.\/transformers/);

  project.write({ "tsconfig.json": config({ plugins: [{ name: PLUGIN.name }] }) });
  assertErrors(await project.tspc());
  await assertRefusesToLoad(project, "out/orders.js", /"transform": "onceward\/transformer"/);
});

test.run();
