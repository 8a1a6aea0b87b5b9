import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import fc from "fast-check";
import ts from "typescript";
import { test } from "uvu";
import { PLUGIN, Project, tsconfig } from "../test/harness/project.js";
import { Configs } from "../transformer/workspace/configs.js";
import { addEntry } from "./init/add-entry.js";
import { adviceFor } from "./init/advice.js";

const ENTRY = '{ "name": "onceward/transformer", "transform": "onceward/transformer", "transformProgram": true }';
const scratch = new Project({ "base.json": { compilerOptions: { plugins: [{ name: "other" }] } } });
const addToScratch = () => addEntry(ts, new Configs(ts).get(scratch.path("tsconfig.json")));

/** The text after init, which a second init must leave alone. */
function afterInit(text: string): string {
  scratch.write({ "tsconfig.json": text });
  addToScratch();
  assert.equal(addToScratch(), false, scratch.read("tsconfig.json"));
  return scratch.read("tsconfig.json");
}

/** « and » enclose what init adds. */
const EDITS = {
  "comments and four spaces": `{\n    // Ours\n    "compilerOptions": {\n        "strict": true«,» // keep\n        /* "x": 1, */«\n        "plugins": [${ENTRY}]»\n    }\n}\n`,
  "a mark, CRLF, tabs and trailing commas": `\uFEFF{\r\n\t"compilerOptions": {\r\n\t\t"outDir": "día",«\r\n\t\t"plugins": [${ENTRY}],»\r\n\t},\r\n}`,
  "only comments in the options": `{\n  "compilerOptions": {\n    // None«\n    "plugins": [${ENTRY}]»\n  }\n}`,
  "one line": `{ "compilerOptions": { "strict": true«, "plugins": [${ENTRY}]» } }`,
  "no options": `{\n  "include": ["src"]«,\n  "compilerOptions": { "plugins": [${ENTRY}] }»\n}`,
  "nothing but a comment": `// Empty«\n{ "compilerOptions": { "plugins": [${ENTRY}] } }\n»`,
  "another plugin": `{ "compilerOptions": { "plugins": [\n    { "name": "other" }«,\n    ${ENTRY}»\n  ] } }`,
  "an inherited plugin": `{ "extends": "./base.json", "compilerOptions": {«"plugins": [{ "name": "other" }, ${ENTRY}]»} }`,
  "half an entry": `{ "compilerOptions": { "plugins": [{ "name": "onceward/transformer"«, "transform": "onceward/transformer", "transformProgram": true» }] } }`,
};

for (const [name, marked] of Object.entries(EDITS)) {
  test(`a tsconfig file with ${name} keeps its layout`, () => {
    assert.equal(afterInit(marked.replace(/«.*?»/gs, "")), marked.replace(/[«»]/g, ""));
  });
}

test("wherever spaces and comments stand, init only inserts, and the options keep their meaning", () => {
  const gap = fc.array(fc.constantFrom(" ", "\t", "\n", "\r\n", "/* }, */", '// "plugins": [\n'), { maxLength: 2 });
  const tokens = fc.constantFrom(
    '{ "compilerOptions" : { "strict" : true } }',
    '{ "compilerOptions" : { "strict" : true , "plugins" : [ ] , } , }',
    '{ "compilerOptions" : { "plugins" : [ { "name" : "a" } , ] , "strict" : true } }',
  );
  const property = fc.property(tokens, fc.infiniteStream(gap), (spaced, gaps) => {
    const before = spaced.replaceAll(" ", () => gaps.next().value.join(""));
    const after = afterInit(before);
    const { config, error } = ts.parseConfigFileTextToJson("tsconfig.json", after);
    assert.deepEqual(
      [error, config.compilerOptions.strict, config.compilerOptions.plugins.at(-1)],
      [undefined, true, PLUGIN],
    );
    assert.ok([...before].reduce((from, character) => from && after.indexOf(character, from - 1) + 2, 1) > 1);
  });
  fc.assert(property, { seed: 6, numRuns: 100 });
});

test("a file in another encoding is left as it is", () => {
  const bytes = Buffer.from("// día\n{}", "latin1");
  writeFileSync(scratch.path("tsconfig.json"), bytes);
  assert.throws(addToScratch, /is not UTF-8.*"transformProgram": true/s);
  assert.deepEqual(readFileSync(scratch.path("tsconfig.json")), bytes);
});

test("init sets up each referenced project once, and never forgets a scope", async () => {
  const bare = (rest = {}) => tsconfig({ plugins: undefined, composite: true, types: [], lib: ["es2022"] }, rest);
  const root = { files: [], references: [{ path: "app/tsconfig.test.json" }, { path: "app" }] };
  const project = new Project({
    "package.json": { name: "app", dependencies: { onceward: "*", pg: "*" }, devDependencies: { vitest: "*" } },
    "tsconfig.json": root,
    "app/tsconfig.json": bare(),
    "app/tsconfig.test.json": { extends: "./tsconfig.json" },
    "app/src/a.ts": `import { Idempotent } from "onceward"; export class A { @Idempotent({ key: "#id" }) async b(id: string) {} }`,
  });
  assert.deepEqual(await project.onceward("init"), {
    status: 0,
    output: `Added the transformer to app/tsconfig.json.
app/tsconfig.test.json already has the transformer.
onceward.scopes.json lists 1 scope. Commit it.

Install:
  npm install kysely
  npm install -D ts-patch@3

Build with this in place of tsc:
  npx tspc -b

In vitest.config.ts, and in any other Vitest config:
  import onceward from "onceward/unplugin";
  plugins: [onceward.vite()]

Run this in CI, so that a rename cannot lose a method's records:
  npx onceward check
`,
  });
  assert.deepEqual(JSON.parse(project.read("tsconfig.json")), root);

  project.write({ "app/src/a.ts": project.read("app/src/a.ts").replace("class A", "class C") });
  assert.doesNotMatch((await project.onceward("init")).output, /Added/);
  assert.deepEqual(Object.keys(JSON.parse(project.read("onceward.scopes.json"))), ["A.b", "C.b"]);
});

test("init changes nothing in a tsconfig file that does not parse", async () => {
  const project = new Project({ "tsconfig.json": '{ "compilerOptions": { "strict" true }' });
  const { status, output } = await project.onceward("init");
  assert.equal(status, 1);
  assert.match(output, /^tsconfig\.json:1:33 - error TS1005.*Nothing was changed/s);
  assert.ok(!project.has("onceward.scopes.json"));
});

test("the advice fits the compiler and the tools", () => {
  const linesFor = (versions: Record<string, string>, project = "") => {
    const uses = (name: string) => name in versions || ["onceward", "pg", "kysely"].includes(name);
    const toolchain = { add: "pnpm add", run: "pnpm exec", uses, versionOf: (name: string) => versions[name] };
    return adviceFor(toolchain, project, false)
      .slice(0, -1)
      .flatMap(([, ...lines]) => lines);
  };
  assert.deepEqual(linesFor({ typescript: "7.1.2" }, " a.json"), ["pnpm exec onceward build -p a.json"]);
  assert.deepEqual(linesFor({ typescript: "6.0.3", "ts-patch": "4.0.1" }), ["pnpm exec tspc"]);
  assert.deepEqual(linesFor({ typescript: "5.9.3", "ts-patch": "4.0.1" }), [
    "pnpm add -D ts-patch@3",
    "pnpm exec tspc",
  ]);
  assert.deepEqual(linesFor({ typescript: "5.4.5" }), ["pnpm add -D typescript@5.9 ts-patch@3", "pnpm exec tspc"]);
  assert.deepEqual(linesFor({ typescript: "7.1.2", "@nestjs/cli": "12.1.0", jest: "30.0.0" }), [
    "pnpm add -D typescript@6 ts-patch@3",
    "pnpm exec ts-patch install",
    '"prepare": "ts-patch install -s"',
    "npm pkg delete scripts.prepare",
    String.raw`"transform": { "\\.[cm]?tsx?$": "onceward/jest" },`,
    String.raw`"moduleNameMapper": { "^(\\..*)\\.js$": "$1" }`,
  ]);
});

test.run();
