import assert from "node:assert/strict";
import { test } from "uvu";
import { type Files, Project, tsconfig } from "../../test/harness/project.js";

const config = (options = {}, rest = {}) => tsconfig({ types: [], lib: ["es2022"], ...options }, rest);
const COUNTER = `import { Idempotent } from "onceward";
export class Counter { runs = 0; @Idempotent({ key: "#id", codec: "json" }) async next(id: string) { return ++this.runs; } }`;
const SET_UP = `import { configure } from "onceward"; import { memory } from "onceward/memory";`;

function app(files: Files) {
  const project = new Project({ "tsconfig.json": config(), ...files });
  project.copyPackage("onceward", ["package.json", "dist"]);
  return project;
}

test("the loader follows paths, folders and references, and compiles as tsc does", async () => {
  const options = { module: "esnext", moduleResolution: "bundler", target: "esnext", noEmit: true, rootDir: "." };
  const project = app({
    "package.json": { name: "app", type: "module" },
    "tsconfig.json": { files: [], references: [{ path: "tsconfig.app.json" }] },
    "tsconfig.app.json": config({ ...options, paths: { "@/*": ["./src/*"] } }, { references: [{ path: "lib" }] }),
    "lib/tsconfig.json": config({ composite: true }),
    "lib/src/counter.ts": `\uFEFF${COUNTER.replaceAll("\n", "\r\n")}`,
    "src/shapes/index.ts": `export { Shape, Size } from "./shape"; export { default as old } from "../old.cjs";`,
    "src/shapes/shape.ts": "export interface Shape {} export const enum Size { Large = 3 }",
    "src/old.cts": `const old: string = "old"; export = old;`,
    "src/main.ts": `${SET_UP} import { Counter } from "../lib/src/counter"; import { old, Shape, Size } from "@/shapes";
      const marked = (_: unknown, context: DecoratorContext) => console.log(context.name);
      @marked class Standard implements Shape {}
      await configure({ store: memory() });
      const counter = new Counter();
      console.log(await counter.next("a"), await counter.next("a"), Size.Large, old);`,
  });
  const outcome = await project.node("--import", "onceward/register", "src/main.ts");
  assert.deepEqual(outcome, { status: 0, output: "Standard\n1 1 3 old\n" });
});

test("an annotation behind an import with no types is never dropped in silence", async () => {
  const project = app({
    "tsconfig.json": config({ experimentalDecorators: true }),
    "src/untyped.js": `module.exports = require("onceward");`,
    "src/private.ts": `import { Idempotent } from "./untyped.js"; class A { @Idempotent({ key: "#id" }) async #run(id: string) {} }`,
    "src/public.ts": `import { Idempotent } from "./untyped.js"; class A { @Idempotent({ key: "#id" }) async run(id: string) {} }`,
  });
  const run = async (file: string) => (await project.node("--import", "onceward/register", file)).output;
  assert.match(await run("src/private.ts"), /src\/private\.ts:1:\d+ - error TS1206/);
  assert.match(await run("src/public.ts"), /NotTransformedError/);
});

test("Jest hoists mocks, counts coverage, and keeps apart the tests that tsconfig.json leaves out", async () => {
  const suite = (header: string, jest: string) => `${header} ${SET_UP} import { name } from "../src/name.js";
    ${COUNTER}
    ${jest}.unmock("fs").mock("../src/name.js", () => ({ name: "mocked" }));
    test("once", async () => {
      await configure({ store: memory() });
      const counter = new Counter();
      expect([name, await counter.next("a"), await counter.next("a")]).toEqual(["mocked", 1, 1]);
    });`;
  const project = app({
    "jest.config.json": {
      transform: { "\\.ts$": ["onceward/jest", { tsconfig: "tsconfig.json" }] },
      moduleNameMapper: { "^(\\..*)\\.js$": "$1" },
      cacheDirectory: "<rootDir>/.cache",
      collectCoverageFrom: ["src/*.ts"],
    },
    "src/name.ts": `export const name = "real";`,
    "test/global.test.ts": suite("", "jest"),
    "test/imported.test.ts": suite(`import { jest as mocks } from "@jest/globals";`, "mocks"),
  });
  const { status, output } = await project.node("node_modules/jest/bin/jest.js", "--runInBand", "--coverage");
  assert.equal(status, 0, output);
  assert.match(output, /2 passed/);
  assert.match(output, /name\.ts +\| +0 \|/);
});

test("Vitest runs standard decorators, and a NestJS route with injection", async () => {
  const project = app({
    "package.json": { name: "app", type: "module" },
    "vitest.config.js": `import { vite } from "onceward/unplugin"; export default { plugins: [vite()], test: { globals: true } };`,
    "src/counter.ts": `\uFEFF${COUNTER}
      import { Deduplicated, IdempotencyKey } from "onceward";
      export class Other { @Deduplicated async run(@IdempotencyKey id: string) { return Math.random(); } }`,
    "web/tsconfig.json": config({ experimentalDecorators: true, emitDecoratorMetadata: true }),
    "web/src/app.ts": `import { Controller, Injectable, Module, Post } from "@nestjs/common"; import { Idempotent } from "onceward";
      @Injectable() class Tally { count = 0; }
      @Controller() class Charges { constructor(readonly tally: Tally) {} @Post() @Idempotent() create() { return ++this.tally.count; } }
      @Module({ controllers: [Charges], providers: [Tally] }) export class App {}`,
    "app.test.ts": `${SET_UP} import { NestFactory } from "@nestjs/core"; import { App } from "./web/src/app.js";
      import { Other } from "./src/counter.js"; import source from "./src/counter.ts?raw";
      test("once", async () => {
        await configure({ store: memory(), http: { caller: "shared" } });
        expect(await new Other().run("a")).toBe(await new Other().run("a"));
        expect(source).toContain("@Idempotent");
        const app = await NestFactory.create(App, { logger: false, forceCloseConnections: true });
        await app.listen(0, "127.0.0.1");
        const post = async () => (await fetch(await app.getUrl(), { method: "POST", headers: { "idempotency-key": "a" } })).text();
        expect([await post(), await post()]).toEqual(["1", "1"]);
        await app.close();
      }, 0);`,
  });
  const { status, output } = await project.node("node_modules/vitest/vitest.mjs", "run");
  assert.equal(status, 0, output);
});

test("a bundler's plugin takes text that another has edited, and refuses text that another has compiled", async () => {
  const project = app({
    "src/counter.ts": COUNTER,
    "build.mjs": `import { rollup } from "rollup"; import { transformSync } from "esbuild"; import onceward from "onceward/unplugin";
      const compile = { name: "compile", transform: (code) => transformSync(code, { loader: "ts", target: "es2022" }).code };
      const edit = { name: "edit", transform: (code) => code.replace("Counter", "Edited") };
      for (const plugins of [[edit, onceward.rollup(), onceward.rollup(), compile], [compile, onceward.rollup()]]) {
        const built = rollup({ input: "src/counter.ts", external: () => true, plugins }).then((build) => build.generate({}));
        console.log(await built.then(({ output }) => output[0].code.match(/scope: ".*?"/g).join(), (error) => error.message));
      }`,
  });
  const { output } = await project.node("build.mjs");
  assert.match(
    output,
    /^scope: "Edited\.next"\n.*counter\.ts was compiled before Onceward's plugin saw its annotations/,
  );
});

test.run();
