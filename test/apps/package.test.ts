import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { buildSync } from "esbuild";
import { test } from "uvu";
import { freshDatabase } from "../harness/database.js";
import { ROOT } from "../harness/paths.js";
import { assertExampleRan } from "./shop.js";

const manifest = require("onceward/package.json");
const scratch = mkdtempSync(join(tmpdir(), "onceward-package-"));
const tarball = join(scratch, `onceward-${manifest.version}.tgz`);
const UNTRACKED = new Set([".git", "node_modules", "dist", ".build", ".tools"]);

async function run(cwd: string, command: string, ...args: string[]): Promise<string> {
  const env = {
    ...process.env,
    npm_config_prefer_offline: "true",
    npm_config_audit: "false",
    npm_config_fund: "false",
  };
  try {
    return (await promisify(execFile)(command, args, { cwd, env })).stdout;
  } catch (error) {
    throw new Error(`${error.message}\n${error.stdout}`);
  }
}

function copySources(from: string, name: string): string {
  const folder = join(scratch, name);
  cpSync(from, folder, { recursive: true, filter: (path) => path === from || !UNTRACKED.has(basename(path)) });
  return folder;
}

/** A copy of the example, as it would be before `onceward init`. */
async function installShop(name: string, ...packages: string[]): Promise<string> {
  const shop = copySources(join(ROOT, "fixtures/shop"), name);
  const config = JSON.parse(readFileSync(join(shop, "tsconfig.json"), "utf8"));
  config.compilerOptions.plugins = undefined;
  writeFileSync(join(shop, "tsconfig.json"), JSON.stringify(config, null, 2));
  const pinned = ["@electric-sql/pglite", "@types/node", "pg", "kysely"].map(
    (one) => `${one}@${manifest.devDependencies[one]}`,
  );
  await run(shop, "npm", "install", ...packages, ...pinned);
  return shop;
}

test.before(async () => {
  // A server spares the example one of its three embedded databases.
  process.env.DATABASE_URL = await freshDatabase();
  await run(ROOT, "npm", "pack", "--ignore-scripts", "--pack-destination", scratch);
});
test.after(() => rmSync(scratch, { recursive: true, force: true }));

test("the packed package builds and runs the example in a project that has only TypeScript 7", async () => {
  const shop = await installShop("packed", tarball, "typescript@7.1.2");
  const advice = await run(shop, "npm", "exec", "--no", "onceward", "init");
  assert.match(advice, /TypeScript 7\.1\.2 runs no transformer\. .*\n {2}npx onceward build\n/);
  assert.doesNotMatch(advice, /Install/);
  await run(shop, "npm", "exec", "--no", "onceward", "build");
  assertExampleRan(await run(shop, "node", "dist/main.js"));

  await run(shop, "npm", "exec", "--no", "tsc");
  await assert.rejects(run(shop, "node", "dist/main.js"), /NotTransformedError.*npx onceward init/s);
});

test("installed from a git URL, it builds and runs the example with tspc", async () => {
  const repository = copySources(ROOT, "repository");
  await run(repository, "git", "init");
  await run(repository, "git", "add", ".");
  await run(
    repository,
    "git",
    "-c",
    "user.name=test",
    "-c",
    "user.email=test@example.com",
    "-c",
    "commit.gpgsign=false",
    "commit",
    "-qm",
    "Test",
  );
  const tools = ["typescript", "ts-patch"].map((one) => `${one}@${manifest.devDependencies[one]}`);
  const shop = await installShop("cloned", `git+${pathToFileURL(repository)}`, ...tools);
  assert.match(await run(shop, "npm", "exec", "--no", "onceward", "init"), /\n {2}npx tspc\n/);
  await run(shop, "npm", "exec", "--no", "tspc");
  assertExampleRan(await run(shop, "node", "dist/main.js"));
});

test("the package holds no test", async () => {
  const files = (await run(scratch, "tar", "-tf", tarball)).split("\n");
  assert.ok(files.includes("package/dist/index.js"));
  assert.deepEqual(
    files.filter((path) => /\.test\.|^package\/(dist\/)?(test|bench|fixtures)\//.test(path)),
    [],
  );
});

test("without pg and Kysely it checks, bundles and runs on memory(), and says what managedConnection lacks", async () => {
  const app = join(scratch, "bare");
  const source = `import { configure, managedConnection } from "onceward";
    import { memory } from "onceward/memory";
    void configure({ store: memory() }).then(async (runtime) => {
      console.log((await runtime.execute({ scope: "a", key: 1 }, () => "ran")).value, typeof managedConnection().get);
    });`;
  mkdirSync(app);
  for (const name of ["main.mts", "main.cts"]) writeFileSync(join(app, name), source);
  writeFileSync(join(app, "package.json"), "{}");
  await run(app, "npm", "install", tarball, `@types/node@${manifest.devDependencies["@types/node"]}`);
  assert.deepEqual(
    ["pg", "kysely"].filter((name) => existsSync(join(app, "node_modules", name))),
    [],
  );

  const tsc = join(ROOT, "node_modules/typescript/bin/tsc");
  await run(app, "node", tsc, "--strict", "--module", "nodenext", "--types", "node", "main.mts", "main.cts");
  buildSync({ entryPoints: [join(app, "main.mjs")], bundle: true, platform: "node", outfile: join(app, "bundle.cjs") });
  for (const file of ["main.mjs", "main.cjs", "bundle.cjs"])
    assert.equal(await run(app, "node", file), "ran function\n");

  const webpack = `require(${JSON.stringify(require.resolve("webpack"))})({ entry: "./main.mjs", target: "node", mode: "none" },
    (error, stats) => console.log(error ?? stats.toJson().errors))`;
  assert.equal(await run(app, "node", "-e", webpack), "[]\n");
  await assert.rejects(run(app, "npm", "exec", "--no", "onceward", "status"), /npm install pg/);

  await run(app, "npm", "install", `pg@${manifest.devDependencies.pg}`);
  const querying = `import { configure, managedConnection } from "onceward"; import { postgres } from "onceward/postgres";
    managedConnection();
    await configure({ store: postgres({ connectionString: process.env.DATABASE_URL }) });`;
  await assert.rejects(
    run(app, "node", "--input-type=module", "-e", querying),
    /ConfigurationError: .*npm install kysely/,
  );
});

test("publint finds nothing, and the types resolve from ESM, from CommonJS and under node10", async () => {
  assert.match(
    await run(ROOT, "node", "node_modules/publint/src/cli.js", "run", tarball, "--strict", "--level", "warning"),
    /All good/,
  );
  assert.match(
    await run(ROOT, "node", "node_modules/@arethetypeswrong/cli/dist/index.js", tarball, "--no-definitely-typed"),
    /No problems found/,
  );
});

test("importing the runtime and a store loads no package but pg", async () => {
  const script = `await import("onceward"); await import("onceward/generated"); await import("onceward/memory");
    const { createRequire } = await import("node:module");
    const require = createRequire(process.cwd() + "/");
    const loaded = () => Object.keys(require.cache);
    const alone = loaded();
    require("pg");
    const withDriver = loaded();
    await import("onceward/postgres");
    console.log(JSON.stringify([...alone, ...loaded().filter((path) => !withDriver.includes(path))]));`;
  // An ES module is in no cache that a program can read, so a hook refuses any that comes from a package.
  const hook = `export const load = (url, context, next) => { if (url.includes("/node_modules/")) throw new Error(url); return next(url, context); };`;
  const dataUrl = (code: string) => `data:text/javascript,${encodeURIComponent(code)}`;
  const register = dataUrl(`import { register } from "node:module"; register(${JSON.stringify(dataUrl(hook))});`);
  const loaded: string[] = JSON.parse(
    await run(ROOT, "node", "--import", register, "--input-type=module", "-e", script),
  );
  assert.ok(loaded.includes(join(ROOT, "dist/index.js")));
  assert.deepEqual(
    loaded.filter((path) => !path.startsWith(join(ROOT, "dist"))),
    [],
  );
});

test.run();
