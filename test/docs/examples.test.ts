import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { ROOT } from "../harness/paths.js";
import { Project, tsconfig } from "../harness/project.js";

/** Its examples are meant to fail, and have a test of their own. */
const PAGE_OF_ERRORS = "build-errors.md";
/** Two examples may show the same class, since no reader puts both in one program. */
const SHARED_SCOPE = "TS970501";

const pages = [".", "docs"].flatMap((folder) =>
  readdirSync(join(ROOT, folder))
    .filter((name) => name.endsWith(".md"))
    .map((name) => ({ path: join(folder, name), text: readFileSync(join(ROOT, folder, name), "utf8") })),
);

/** Each `ts` block is a module, after the page's file in fixtures/docs, which declares the application's own names. */
function examplesOf({ path, text }) {
  const page = basename(path, ".md").toLowerCase();
  const preludeFile = join(ROOT, "fixtures/docs", `${page}.ts`);
  const prelude = existsSync(preludeFile) ? readFileSync(preludeFile, "utf8") : "";
  return [...text.matchAll(/^```ts\n(.*?)^```$/gms)].map(({ 1: code, index }) => {
    const line = text.slice(0, index).split("\n").length;
    return [`src/${page}.line-${line}.ts`, `${prelude}\n${code}\nexport {};\n`];
  });
}

async function buildErrors(examples) {
  const project = new Project({
    "package.json": { name: "examples", type: "module" },
    "tsconfig.json": tsconfig({ experimentalDecorators: true, noEmit: true, lib: ["esnext"] }),
    ...Object.fromEntries(examples),
  });
  const { status, output } = await project.tspc();
  const errors = output.split(/\n(?=\S)/).filter((error) => error && !error.includes(SHARED_SCOPE));
  assert.ok(status === 0 || output !== "");
  return errors;
}

test("every example compiles with the transformer", async () => {
  const examples = pages.filter(({ path }) => !path.endsWith(PAGE_OF_ERRORS)).flatMap(examplesOf);
  assert.ok(examples.length > 0);
  // An augmentation holds for a whole program.
  const augmenting = examples.filter(([, code]) => code.includes('declare module "onceward"'));
  for (const program of [examples.filter((each) => !augmenting.includes(each)), ...augmenting.map((each) => [each])]) {
    assert.is((await buildErrors(program)).join("\n"), "");
  }
});

test("the README shows the very error that its mistake gets", async () => {
  const readme = readFileSync(join(ROOT, "README.md"), "utf8");
  const [example, shown] = [...readme.matchAll(/^```\w*\n(.*?)^```$/gms)].map(([, block]) => block);
  const project = new Project({
    "package.json": { name: "example", type: "module" },
    "tsconfig.json": tsconfig(),
    "src/payments.ts": example.replace("userId", "usrId") + readFileSync(join(ROOT, "fixtures/docs/readme.ts"), "utf8"),
  });
  assert.is((await project.onceward("build")).output, `${shown}\nFound 1 error.\n`);
});

test("every link within the project leads to a file and a heading", () => {
  const anchorOf = (heading) =>
    heading
      .toLowerCase()
      .replaceAll(/[^\w -]/g, "")
      .replaceAll(" ", "-");
  const broken = pages.flatMap(({ path, text }) =>
    [...text.replaceAll(/```.*?```|`[^`\n]*`/gs, "").matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)]
      .filter(([, file, anchor]) => {
        const target = join(ROOT, file ? join(dirname(path), file) : path);
        if (!existsSync(target)) return true;
        return (
          anchor &&
          ![...readFileSync(target, "utf8").matchAll(/^#+ (.*)$/gm)].some(([, each]) => anchorOf(each) === anchor)
        );
      })
      .map(([link]) => `${path}: ${link}`),
  );
  assert.equal(broken, []);
});

test.run();
