import assert from "node:assert/strict";
import { stripVTControlCharacters } from "node:util";
import { test } from "uvu";
import type { Files, Outcome, Project } from "../harness/project.js";
import { assertBehaves, COMMONJS, orderWith, scopeNamed, toolchainsApp, WRONG_KEY } from "./toolchains.js";

interface Toolchain {
  files?: Files;
  links?: Record<string, string | null>;
  prepare?(project: Project): Promise<unknown>;
  /** Node's arguments, for a tool that writes dist/main.js. */
  build?: string[];
  /** Node's arguments, for a tool that runs the sources. */
  run?: string[];
  /** It keeps what it has compiled on disk. */
  caches?: boolean;
  /** False for a tool that has no emitDecoratorMetadata. */
  hasMetadata?: boolean;
}

const ONCEWARD_BUILD = ["node_modules/onceward/dist/cli/main.js", "build"];
const REGISTER = ["--import", "onceward/register", "src/main.ts"];
const JEST = "node_modules/jest/bin/jest.js";
const PLUGIN = `import onceward from "onceward/unplugin";`;
const IS_PACKAGE = "(id) => /^(onceward|reflect-metadata)/.test(id)";

/** What a user's rollup-plugin-typescript or ts-loader does in transpile-only mode. */
const TRANSPILE = `const ts = require("typescript");
module.exports = (code, fileName) => {
  const compilerOptions = { target: "es2022", module: "esnext", sourceMap: true, experimentalDecorators: true, emitDecoratorMetadata: true };
  const { outputText, sourceMapText } = ts.transpileModule(code, { fileName, compilerOptions });
  return { code: outputText.replace(/\\/\\/# sourceMappingURL.*/, ""), map: { ...JSON.parse(sourceMapText), sources: [fileName] } };
};`;

const jestFiles = (config = {}) => ({
  "jest.config.json": {
    transform: { "\\.[cm]?tsx?$": "onceward/jest" },
    cacheDirectory: "<rootDir>/.cache",
    moduleNameMapper: { "^(\\..*)\\.js$": "$1" },
    ...config,
  },
  // Outside the tsconfig's list, as tests often are.
  "test/orders.test.ts": `import { scenario } from "../src/scenario"; test("orders", scenario);`,
});

const TOOLCHAINS: Record<string, Toolchain> = {
  tspc: { build: ["node_modules/ts-patch/bin/tspc.js"] },
  "onceward build, with no TypeScript installed": { build: ONCEWARD_BUILD, links: { typescript: null } },
  "the Nest CLI": {
    files: { ...COMMONJS, "nest-cli.json": {} },
    prepare(project) {
      project.copyPackage("typescript");
      return project.node("node_modules/ts-patch/bin/ts-patch.js", "install", "--dir", "node_modules/typescript");
    },
    build: ["node_modules/@nestjs/cli/bin/nest.js", "build"],
  },
  "ts-node": {
    files: {
      ...COMMONJS,
      "tsconfig.node.json": {
        extends: "./tsconfig.json",
        "ts-node": { compiler: "ts-patch/compiler", files: true, experimentalResolver: true },
      },
    },
    run: ["node_modules/ts-node/dist/bin.js", "-P", "tsconfig.node.json", "src/main.ts"],
  },
  "onceward/register, as ESM": { run: REGISTER, links: { typescript: null } },
  "onceward/register, as CommonJS on TypeScript 5.9": {
    files: COMMONJS,
    run: REGISTER,
    links: { typescript: "typescript-5" },
  },
  Jest: { files: jestFiles(), run: [JEST], caches: true },
  "Jest, as ESM": { files: jestFiles({ extensionsToTreatAsEsm: [".ts"] }), run: ["--experimental-vm-modules", JEST] },
  Vitest: {
    files: {
      "vitest.config.js": `${PLUGIN} export default {
        plugins: [onceward.vite()],
        test: { experimental: { fsModuleCache: true, fsModuleCachePath: ".cache" } },
      };`,
      "test/orders.test.ts": `import { test } from "vitest"; import { scenario } from "../src/scenario.js"; test("orders", scenario);`,
    },
    run: ["node_modules/vitest/vitest.mjs", "run"],
    caches: true,
  },
  Vite: {
    files: {
      "vite.config.js": `${PLUGIN} export default { plugins: [onceward.vite()], build: { ssr: "src/main.ts", sourcemap: true } };`,
    },
    build: ["node_modules/vite/bin/vite.js", "build"],
  },
  esbuild: {
    files: {
      "build.js": `${PLUGIN} import { build } from "esbuild";
        await build({ entryPoints: ["src/main.ts"], outdir: "dist", bundle: true, format: "esm", packages: "external", sourcemap: true, plugins: [onceward.esbuild()] });`,
    },
    build: ["build.js"],
    hasMetadata: false,
  },
  Rollup: {
    files: {
      "transpile.cjs": TRANSPILE,
      "rollup.config.js": `${PLUGIN} import transpile from "./transpile.cjs"; import { resolve } from "node:path";
        const typescript = { name: "typescript", transform: transpile, resolveId: (id, from) => from && resolve(from, "..", id.replace(/js$/, "ts")) };
        export default { input: "src/main.ts", external: ${IS_PACKAGE}, output: { dir: "dist", sourcemap: true }, plugins: [onceward.rollup(), typescript] };`,
    },
    build: ["node_modules/rollup/dist/bin/rollup", "-c"],
  },
  Rolldown: {
    files: {
      "rolldown.config.js": `${PLUGIN}
        export default { input: "src/main.ts", external: ${IS_PACKAGE}, output: { dir: "dist", sourcemap: true }, plugins: [onceward.rolldown()] };`,
    },
    build: ["node_modules/rolldown/bin/cli.mjs", "-c"],
  },
  webpack: {
    files: {
      ...COMMONJS,
      "transpile.cjs": TRANSPILE,
      "loader.js": `module.exports = function (source) { const { code, map } = require("./transpile.cjs")(source, this.resourcePath); this.callback(null, code, map); };`,
      "build.js": `require("webpack")({
          mode: "development", target: "node", devtool: "source-map", entry: "./src/main.ts",
          cache: { type: "filesystem", cacheDirectory: __dirname + "/.cache" },
          externals: ({ request }, done) => done(null, (${IS_PACKAGE})(request) ? "commonjs " + request : undefined),
          resolve: { extensionAlias: { ".js": [".ts", ".js"] } },
          module: { rules: [{ test: /\\.ts$/, loader: __dirname + "/loader.js" }] },
          plugins: [require("onceward/unplugin").webpack()],
        }, (error, stats) => { console.log(error ?? stats.toString()); process.exitCode = error || stats.hasErrors() ? 1 : 0; });`,
    },
    build: ["build.js"],
    caches: true,
  },
};

async function buildAndRun(project: Project, { build, run }: Toolchain): Promise<Outcome> {
  const first = await project.node(...(build ?? run!));
  const { status, output } =
    build && first.status === 0 ? await project.node("--enable-source-maps", "dist/main.js") : first;
  return { status, output: stripVTControlCharacters(output) };
}

for (const [name, toolchain] of Object.entries(TOOLCHAINS)) {
  test(`${name} protects methods, keeps their lines, and fails on a wrong annotation`, async () => {
    const project = toolchainsApp(toolchain.files, toolchain.links);
    await toolchain.prepare?.(project);
    assertBehaves(await buildAndRun(project, toolchain), toolchain);

    if (toolchain.caches) {
      project.write(scopeNamed("renamed"));
      assertBehaves(await buildAndRun(project, toolchain), { scope: "renamed" });
    }

    project.write(orderWith("orderID"));
    const { status, output } = await buildAndRun(project, toolchain);
    assert.notEqual(status, 0, output);
    assert.ok(output.includes(WRONG_KEY), output);
    assert.match(output, /src\/orders\.ts[:(]11[:,]18/);
    assert.doesNotMatch(output, /^seen: /m);
    project.remove();
  });
}

test.run();
