import assert from "node:assert/strict";
import { relative } from "node:path";
import { pathToFileURL } from "node:url";
import { configure, InvalidKeyError, KeyConflictError } from "onceward";
import { memory } from "onceward/memory";
import { postgres } from "onceward/postgres";
import type ts from "typescript";
import { suite } from "uvu";
import { freshDatabase } from "../../test/harness/database.js";
import { Project } from "../../test/harness/project.js";
import { APP } from "../../test/transformer/app.js";
import { COMPILERS, errorsIn, fileIn, programOf } from "../../test/transformer/compile.js";
import { analyze } from "../analysis/analyze.js";
import type { Compiler } from "../compiler.js";
import { emitText } from "./text.js";

type Write = (name: string, code: string) => void;

const EMITTERS = {
  tree(_ts: Compiler, program: ts.Program, write: Write) {
    program.emit(undefined, write);
  },
  text(ts: Compiler, program: ts.Program, write: Write) {
    for (const name of Object.keys(APP)) {
      const file = fileIn(program, name);
      const code = emitText(ts, analyze(ts, program, file))?.code ?? file.text;
      const module = file.impliedNodeFormat;
      const compilerOptions = { ...program.getCompilerOptions(), module, moduleResolution: undefined };
      write(
        file.fileName.replace(/ts$/, "js"),
        ts.transpileModule(code, { fileName: name, compilerOptions }).outputText,
      );
    }
  },
};

const variants = COMPILERS.flatMap((ts) =>
  ["module", "commonjs"].flatMap((type) =>
    [false, true].flatMap((experimentalDecorators) => [
      { ts, type, experimentalDecorators, target: "es2022" },
      // Below ES2017 the compiler rewrites async functions, and with them `arguments` and `super`.
      ...(experimentalDecorators === (type === "commonjs")
        ? [{ ts, type, experimentalDecorators, target: "es2016" }]
        : []),
    ]),
  ),
);

const project = new Project();
let databaseUrl: string;

for (const [number, { ts, type, ...options }] of variants.entries()) {
  let program: ts.Program;
  for (const [emitter, emit] of Object.entries(EMITTERS)) {
    const test = suite(`${emitter}, TypeScript ${ts.version}, ${type}, ${JSON.stringify(options)}`);
    const output = `${number}-${emitter}`;
    const load = (name: string) => import(pathToFileURL(project.path(`${output}/${name}`)).href);
    let runtime;
    let app;
    let orders;

    test.before(async () => {
      const folder = project.path(`${number}`);
      const manifest = { name: "app", type };
      project.write({ [`${number}/package.json`]: manifest, [`${output}/package.json`]: manifest });
      const extra = { inlineSourceMap: true, noUnusedLocals: true, esModuleInterop: true };
      program ??= programOf(APP, { ts, folder, options: { ...options, ...extra } });
      assert.deepEqual(
        Object.keys(APP).flatMap((name) => errorsIn(program, name)),
        [],
      );
      emit(ts, program, (path, code) => project.write({ [`${output}/${relative(folder, path)}`]: code }));

      databaseUrl ??= await freshDatabase();
      const database = postgres({ connectionString: databaseUrl });
      runtime = await configure({ store: memory(), transactions: { retried: { database, retries: 1 } } });
      app = await load("main.js");
      orders = new app.Orders();
    });
    test.before.each(() => {
      app.runs.length = 0;
    });
    test.after(() => runtime?.close());

    /** Calls twice, and expects one run and the same result. */
    async function once(call: () => Promise<unknown>, expected: unknown) {
      assert.deepEqual([await call(), await call()], [expected, expected]);
      assert.equal(app.runs.splice(0).length, 1);
    }
    const isRecorded = async (scope: string, key: string) =>
      (await runtime.execute({ scope, key }, () => {})).outcome === "replayed";

    test("this, super, arguments and the app's own names mean what they did", async () => {
      await once(() => orders.settle({ user: { id: 7 } }, "extra"), ["eu", "hello you", 2, "mine", "mine too"]);
      assert.ok(await isRecorded("Orders.settle", "eu:7"));
    });

    test("a key with a missing part is refused before the body", async () => {
      for (const command of [undefined, {}, { user: {} }, { user: { id: {} } }]) {
        await assert.rejects(orders.settle(command), InvalidKeyError);
      }
      assert.deepEqual(app.runs, []);
    });

    test("a method need not be async, and what it throws at once frees the key", async () => {
      await once(() => orders.notAsync("a", "extra"), ["hello a", 2]);
      for (const _ of [1, 2]) await assert.rejects(orders.notAsync("bad"), RangeError);
      assert.deepEqual(app.runs, ["bad", "bad"]);
    });

    test("static, #private, computed and overloaded methods", async () => {
      await once(() => app.Orders.make("a"), true);
      await once(() => orders.viaPrivate("a"), [1, 1]);
      await once(() => orders.computed("a"), 1);
      await once(() => orders.overloaded(5), 5);
      assert.ok(await isRecorded("Orders.#hidden", "a"));
    });

    test("default, destructured and rest parameters", async () => {
      await once(
        () => orders.shapes(undefined, { kind: "k", size: 1 }, ["p"], 8, 9),
        ["default", "k", { size: 1 }, "p", [8, 9]],
      );
      assert.ok(await isRecorded("Orders.shapes", "defaultkp9"));
    });

    test("other decorators stay, outside the wrapper", async () => {
      for (const method of ["inside", "inside", "outside", "outside"]) await orders[method]("a");
      assert.deepEqual(app.runs, ["logged", "a", "logged", "logged", "a", "logged"]);
    });

    test("@Deduplicated sees the arguments as they were passed", async () => {
      await once(() => orders.cancel(5, "a"), [5, "a", "none", 2, "hello a"]);
      await assert.rejects(orders.cancel(5, "a", "none"), KeyConflictError);
      await orders.refund("a", 1);
      await assert.rejects(orders.refund("a", 2), KeyConflictError);
    });

    test("a retry starts from the same parameters", async () => {
      await orders.retried(1, { name: "n" }, "l", "first", "second");
      assert.deepEqual(app.runs, Array(2).fill([2, "n!", "l?", "first"]));
    });

    test("an annotated class within an annotated method", () => once(() => orders.outer("a"), [1, 1]));

    test("text stays text", async () => {
      await once(() => orders.awkward("a"), 1);
      assert.ok(await isRecorded("\"'\\\n</script>", "a`$" + '{runs}"\\ */\u2028'));
    });

    test("a stack trace points at the app's line", async () => {
      const line = APP["main.ts"].split("\n").findIndex((text) => text.includes("thrown here")) + 1;
      const { stack } = await orders.fail("a").catch((error) => error);
      assert.match(
        stack.split("\n").find((text) => text.startsWith("    at ")),
        new RegExp(`main\\.ts:${line}:11`),
      );
    });

    test("the shebang and the directives stay first", () => {
      assert.match(project.read(`${output}/main.js`), /^#!\/usr\/bin\/env node\n"use strict";\n"use custom";\n/);
    });

    test("a module whose only import was the annotation", async () => {
      const exported = (await load("lone.js")).default;
      const lone = new (exported.default ?? exported)();
      assert.equal(await lone.run("a"), await lone.run("a"));
    });

    test("modules that import each other", async () => {
      const { A } = await load("cycle-a.js");
      assert.equal(await new A().run("!"), "afunction!");
    });

    test.run();
  }
}
