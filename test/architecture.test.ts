import { deepStrictEqual as equal, ok } from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { cpSync, readdirSync, readFileSync } from "node:fs";
import { join, posix, relative } from "node:path";
import { test } from "uvu";
import { ROOT } from "./harness/paths.js";
import { Project } from "./harness/project.js";

const LINE_BUDGET = 2500;

const foldersIn = (parent: string) =>
  readdirSync(join(ROOT, parent), { withFileTypes: true }).flatMap((entry) =>
    entry.isDirectory() ? `${parent}/${entry.name}` : [],
  );

/** The files of a scratch project that break a rule of imports. */
function faulty(files: Record<string, string>): string[] {
  const project = new Project(files);
  cpSync(join(ROOT, ".dependency-cruiser.cjs"), project.path(".dependency-cruiser.cjs"));
  const linter = join(ROOT, "node_modules/dependency-cruiser/bin/dependency-cruise.mjs");
  const command = [linter, "--output-type", "json", ...new Set(Object.keys(files).map((path) => path.split("/")[0]))];
  const { stdout } = spawnSync(process.execPath, command, { cwd: project.folder, maxBuffer: 1 << 26 });
  return [...new Set<string>(JSON.parse(String(stdout)).summary.violations.map(({ from }) => from))].sort();
}

test("the linter refuses each import that points the wrong way, in every form", () => {
  const [core, adapters] = [foldersIn("runtime"), foldersIn("adapters")];
  const upward = ["records", "operations", "two-phase", "lifecycle"].map((name) => `runtime/${name}`);
  const wrong = [
    ...core.flatMap((from) => [...adapters, "transformer", "cli"].map((to) => [from, to])),
    ...adapters.flatMap((from) => adapters.filter((to) => to !== from).map((to) => [from, to])),
    ...upward.flatMap((from, index) => upward.slice(index + 1).map((to) => [from, to])),
    ...upward.map((to) => ["runtime/transactions", to]),
    ["runtime/records", "runtime/transactions"],
    ["runtime/context", "runtime/transactions"],
    ["runtime/unlisted", "runtime/plan"],
    ["transformer", "runtime/records"],
    ["transformer", "adapters/postgres"],
  ].map(([from, to]) => [from, `${posix.relative(from, to)}/target.js`]);
  wrong.push(...core.flatMap((from) => ["pg", "kysely"].map((name) => [from, name])));

  const forms = [
    (path) => `import { a } from "${path}";`,
    (path) => `import type { A } from "${path}";`,
    (path) => `export const a = () => require("${path}");`,
    (path) => `export type A = typeof import("${path}");`,
  ];
  const planted = Object.fromEntries(
    wrong.flatMap(([from, path], index) => forms.map((form, kind) => [`${from}/${index}-${kind}.ts`, form(path)])),
  );
  const targets = [...core, ...adapters, "transformer", "cli"].map((folder) => [`${folder}/target.ts`, ""]);
  const allowed = {
    ...Object.fromEntries(targets),
    "adapters/http/toolkit.ts": "",
    "runtime/operations/right.ts": forms[0]("../records/target.js"),
    "adapters/nest/right.ts": forms[0]("../http/toolkit.js"),
    "adapters/postgres/right.ts": forms[1]("../../runtime/transactions/target.js"),
  };
  equal(faulty({ ...planted, ...allowed }), Object.keys(planted).sort());
});

test("the linter refuses a cycle, even one of types", () => {
  const files = {
    "runtime/records/a.ts": 'import type { B } from "./b.js";\nexport type A = { b: B };',
    "runtime/records/b.ts": 'import type { A } from "./a.js";\nexport type B = { a: A };',
  };
  ok(faulty(files).length > 0);
});

for (const [extension, codec] of [
  ["cts", "json"],
  ["mts", "structured"],
]) {
  test(`@Idempotent on memory(), from a .${extension} file with "${codec}", loads no package and few lines`, async () => {
    const app = `import { configure, Idempotent } from "onceward";
      import { memory } from "onceward/memory";
      class Mail { @Idempotent({ key: "#id", codec: "${codec}" }) async send(id: string): Promise<string> { return id; } }
      void configure({ store: memory() }).then(async (runtime) => {
        await Promise.all([new Mail().send("a"), new Mail().send("a")]);
        await runtime.close();
      });`;
    const project = new Project({ [`src/app.${extension}`]: app });
    equal(await project.tspc(), { status: 0, output: "" });
    // Coverage names every script that ran, of either module system.
    const env = { ...process.env, NODE_V8_COVERAGE: project.path("coverage") };
    equal(spawnSync(process.execPath, [project.path(`out/app.${extension.replace("t", "j")}`)], { env }).status, 0);
    const { result } = JSON.parse(project.read(join("coverage", readdirSync(project.path("coverage"))[0])));
    const loaded = result
      .filter(({ url }) => url.startsWith("file:") && !url.includes("/out/app."))
      .map(({ url }) => relative(ROOT, new URL(url).pathname));

    ok(loaded.includes("dist/runtime/operations/run-once.js"));
    equal(
      loaded.filter((path) => !path.startsWith("dist/")),
      [],
    );
    const sources = loaded.map((path) =>
      readFileSync(join(ROOT, path.slice("dist/".length).replace(/js$/, "ts")), "utf8"),
    );
    const lines = sources.join("").split("\n").length - 1;
    ok(lines <= LINE_BUDGET, `${lines} lines`);
  });
}

test("the runtime knows the package's version", () => {
  equal(require(join(ROOT, "dist/runtime/support/version.js")).VERSION, require("onceward/package.json").version);
});

test.run();
