import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { test } from "uvu";
import { type Files, Project, tsconfig } from "../test/harness/project.js";

const config = (options = {}, rest = {}) => tsconfig({ types: [], lib: ["es2022"], ...options }, rest);
const orders = ({
  className = "Orders",
  method = "settle",
  attributes = 'key: "#id"',
} = {}) => `import { Idempotent } from "onceward";
export class ${className} {
  @Idempotent({ ${attributes} })
  async ${method}(id: string) {}
}
`;
const app = (files: Files = {}, links = {}) =>
  new Project({ "tsconfig.json": config(), "src/orders.ts": orders(), ...files }, links);
const SCOPES = "onceward.scopes.json";

test("help, the version, and wrong arguments", async () => {
  const project = app();
  assert.deepEqual(await project.onceward("--version"), {
    status: 0,
    output: `${require("onceward/package.json").version}\n`,
  });
  const help = await project.onceward("help");
  assert.equal(help.status, 0);
  assert.match(help.output, /init.*check.*build.*explain/s);
  assert.equal((await project.onceward()).status, 2);
  assert.match((await project.onceward("chek")).output, /Did you mean check\?/);
  assert.deepEqual(await project.onceward("check", "-p", "src"), {
    status: 2,
    output: "onceward: src/tsconfig.json does not exist.\n",
  });
});

test("check shows build errors and type errors with frames and no colour, or as JSON; build then writes nothing", async () => {
  const project = app({
    "src/orders.ts": orders({ attributes: 'key: "#ib"' }),
    "src/other.ts": "export const a: 1 = 2;",
  });
  const { status, output } = await project.onceward("check");
  assert.equal(status, 1);
  assert.match(output, /^src\/orders\.ts:3:23 - error TS970202: .*\n\n3 {3}@Idempotent\(\{ key: "#ib" \}\)\n +~~~\n/);
  assert.match(output, /src\/other\.ts:1:14 - error TS2322.*Found 2 errors\.\n$/s);

  const built = await project.onceward("build", "--json");
  const { message, ...place } = JSON.parse(built.output).errors[0];
  assert.equal(built.status, 1);
  assert.deepEqual(place, { code: 970202, file: "src/orders.ts", line: 3, column: 23, endLine: 3, endColumn: 26 });
  assert.match(message, /Did you mean '#?id'\?/);
  assert.ok(!project.has("out"));
});

test("a tsconfig file for TypeScript 7 builds, with source maps and declarations", async () => {
  const options = { target: "es2026", lib: ["ES2026", "es2026.json"], checkers: 2, sourceMap: true, declaration: true };
  const project = app({ "tsconfig.json": config(options) }, { typescript: null });
  assert.deepEqual(await project.onceward("build"), { status: 0, output: "Built, with 1 annotated method.\n" });
  assert.match(project.read("out/orders.js"), /return __once_0\(/);
  assert.match(project.read("out/orders.d.ts"), /settle\(id: string\): Promise<void>;/);
  assert.deepEqual(JSON.parse(project.read("out/orders.js.map")).sources, ["../src/orders.ts"]);
});

test("a project on TypeScript 5.9 keeps that version's defaults", async () => {
  const compilerOptions = {
    module: "commonjs",
    moduleResolution: "node",
    baseUrl: ".",
    target: "es2022",
    lib: ["es2022"],
    types: [],
    skipLibCheck: true,
    outDir: "out",
  };
  const project = app(
    {
      "tsconfig.json": { compilerOptions },
      "src/loose.ts": `import { memory } from "onceward/memory"; export const open = (untyped) => memory();`,
    },
    { typescript: "typescript-5" },
  );
  assert.deepEqual(await project.onceward("build"), { status: 0, output: "Built, with 1 annotated method.\n" });
  assert.ok(project.has("out/orders.js"));
});

test("a faulty tsconfig file is reported, and so is one that emits nothing", async () => {
  const project = app({
    "broken.json": { extends: "./absent.json", references: [{ path: "gone" }] },
    "quiet.json": config({ noEmit: true }),
  });
  const broken = await project.onceward("check", "-p", "broken.json");
  assert.equal(broken.status, 1);
  assert.match(broken.output, /Cannot read file '.*absent\.json'/);
  assert.match(broken.output, /Cannot read file '.*gone\/tsconfig\.json'/);
  const quiet = await project.onceward("build", "-p", "quiet.json");
  assert.equal(quiet.status, 2);
  assert.match(quiet.output, /sets "noEmit"/);
});

test("references are checked unbuilt, each by its own options, and built together", async () => {
  const project = new Project({
    "tsconfig.json": { files: [], references: [{ path: "app" }] },
    "library/tsconfig.json": config({ composite: true, strict: false }),
    "library/src/index.ts": `${orders().replace("id: string", "id: string | null")} export const TTL = "PT3S";`,
    "app/tsconfig.json": config({}, { references: [{ path: "../library" }] }),
    "app/src/main.ts": `import { TTL } from "../../library/src/index.js";\n${orders({ className: "App", attributes: 'key: "#id", ttl: TTL' })}`,
  });
  assert.deepEqual(await project.onceward("check", "--update"), {
    status: 0,
    output: `No errors in 2 annotated methods.\n${SCOPES} lists 2 scopes. Commit it.\n`,
  });
  assert.ok(!project.has("library/out"));
  // The application's scope is not this project's to lose.
  assert.equal((await project.onceward("check", "-p", "library", "--update")).status, 0);
  assert.equal(
    project.read(SCOPES),
    '{\n  "App.settle": "app/src/main.ts",\n  "Orders.settle": "library/src/index.ts"\n}\n',
  );

  assert.equal((await project.onceward("build")).status, 0);
  assert.match(project.read("app/out/main.js"), /ttl: 3000/);
  assert.match(project.read("library/out/index.js"), /__once_0/);
  assert.ok(project.has("library/out/index.d.ts"));
});

test("a rename fails check and build until its scope is kept", async () => {
  const project = app({
    [SCOPES]: '\uFEFF{\r\n  "Orders.settle": "src/orders.ts", // as saved on Windows\r\n}',
    "src/orders.ts": orders({ method: "pay" }),
  });
  for (const command of ["check", "build"]) {
    const { status, output } = await project.onceward(command);
    assert.equal(status, 1);
    assert.match(
      output,
      /^src\/orders\.ts:4:9 - error TS970550: .* renamed to Orders\.pay, add this to the annotation: scope: "Orders\.settle"\./,
    );
  }
  assert.ok(!project.has("out"));
  project.write({
    "src/orders.ts": orders({ method: "pay", attributes: 'key: "#id", scope: "Orders.settle"' }),
    "src/new.ts": orders({ className: "New" }),
  });
  const kept = await project.onceward("check");
  assert.equal(kept.status, 0);
  assert.match(kept.output, /lacks 1 new scope/);
});

test("a scope is forgotten only by --update, and never while there is an error", async () => {
  const recorded = '{ "Orders.settle": "src/orders.ts", "__proto__": "src/deleted.ts" }';
  const project = app({ [SCOPES]: recorded });
  assert.match(
    (await project.onceward("check")).output,
    /^onceward\.scopes\.json:1:37 - error TS970550: The scope "__proto__" has gone/,
  );

  project.write({ "src/bad.ts": orders({ className: "Bad", attributes: "" }) });
  assert.equal((await project.onceward("check", "--update")).status, 1);
  assert.equal(project.read(SCOPES), recorded);

  rmSync(project.path("src/bad.ts"));
  assert.match((await project.onceward("check", "--update")).output, /Forgot the scope "__proto__"/);
  assert.deepEqual(JSON.parse(project.read(SCOPES)), { "Orders.settle": "src/orders.ts" });
});

test("a damaged scopes file stops the command, and is not overwritten", async () => {
  for (const damaged of ['{\n<<<<<<< HEAD\n  "A.b": "src/a.ts"\n=======\n>>>>>>> other\n}', ""]) {
    const project = app({ [SCOPES]: damaged });
    const { status, output } = await project.onceward("check", "--update");
    assert.equal(status, 2);
    assert.match(output, /^onceward: onceward\.scopes\.json (cannot be read at line 2|holds no object)/);
    assert.equal(project.read(SCOPES), damaged);
  }
});

test("explain lists plans, and prints one method's wrapper", async () => {
  const project = app({
    "src/orders.ts": orders({ attributes: 'key: "#id", ttl: "P1D", waitTimeout: "PT0S"' }),
    "src/refunds.ts": `import { Deduplicated, type IdempotencyKey, JdbcTransaction } from "onceward";
export class Refunds { @JdbcTransaction @Deduplicated async pay(id: IdempotencyKey) { return id; } }`,
  });
  const plan =
    'Orders.settle  src/orders.ts:4:9\n  @Idempotent  key: "#id", scope: "Orders.settle", ttl: 24 h, waitTimeout: 0 ms\n';
  assert.equal(
    (await project.onceward("explain")).output,
    `${plan}\nRefunds.pay  src/refunds.ts:2:61\n  @Deduplicated  scope: "Refunds.pay", policy: "default", keyIndex: 0\n  @JdbcTransaction  policy: "default"\n`,
  );
  const { output } = await project.onceward("explain", "Orders.settle");
  assert.ok(output.startsWith(plan), output);
  assert.match(output, /\nconst __once_0 = __once\.method\(.*\nsettle\(id\) \{ return __once_0\(\(\) => id, async/);
  assert.equal(
    JSON.parse((await project.onceward("explain", "--json")).output).methods[0].plan.idempotent.ttl,
    86_400_000,
  );
  assert.deepEqual(await project.onceward("explain", "Orders.setle"), {
    status: 2,
    output: "onceward: No annotated method is named 'Orders.setle'. Did you mean 'Orders.settle'?\n",
  });
});

test.run();
