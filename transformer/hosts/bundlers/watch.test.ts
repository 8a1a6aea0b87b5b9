import assert from "node:assert/strict";
import { stripVTControlCharacters } from "node:util";
import { test } from "uvu";
import { orderWith, scopeNamed, toolchainsApp, WRONG_KEY } from "../../../test/apps/toolchains.js";
import { eventually } from "../../../test/harness/expect.js";
import type { Files } from "../../../test/harness/project.js";

const PLUGIN = `import onceward from "onceward/unplugin";`;
const STRIP = `import { transformSync } from "esbuild";
  export default (code) => transformSync(code, { loader: "ts", target: "es2022" }).code;`;
const TEST = `import { scenario } from "../src/scenario.js"; test("orders", scenario);`;
const VITEST = `${PLUGIN} export default { plugins: [onceward.vite()], test: { globals: true } };`;

/** Each prints its errors, or else something that holds the wrapper's scope, after every build. */
const WATCHERS: Record<string, { files: Files; args?: string[] }> = {
  "Vite's server": {
    files: {
      "watch.js": `${PLUGIN} import { createServer } from "vite";
        const server = await createServer({ plugins: [onceward.vite()], server: { middlewareMode: true, ws: false } });
        setInterval(async () => {
          console.log(await server.environments.ssr.transformRequest("/src/orders.ts").then(({ code }) => code, String));
        }, 100);`,
    },
  },
  "vite build --watch": {
    files: {
      "watch.js": `${PLUGIN} import { build } from "vite";
        const print = { name: "print", renderChunk: (code) => console.log(code) };
        await build({ plugins: [onceward.vite(), print], build: { ssr: "src/orders.ts", watch: {} } });`,
    },
  },
  Vitest: {
    files: { "vitest.config.js": VITEST, "test/orders.test.ts": TEST },
    args: ["node_modules/vitest/vitest.mjs", "--watch"],
  },
  "Vitest, with projects": {
    files: {
      "vitest.config.js": `export default { test: { projects: ["./vitest.unit.config.js"] } };`,
      "vitest.unit.config.js": VITEST,
      "test/orders.test.ts": TEST,
    },
    args: ["node_modules/vitest/vitest.mjs", "--watch"],
  },
  "Jest, in one process": {
    files: {
      "jest.config.json": {
        transform: { "\\.ts$": "onceward/jest" },
        cacheDirectory: "<rootDir>/node_modules/.cache",
        moduleNameMapper: { "^(\\..*)\\.js$": "$1" },
        watchman: false,
      },
      "test/orders.test.ts": TEST,
    },
    args: ["node_modules/jest/bin/jest.js", "--watchAll", "--runInBand"],
  },
  esbuild: {
    files: {
      "watch.js": `${PLUGIN} import { context } from "esbuild";
        const options = { entryPoints: ["src/orders.ts"], bundle: true, format: "esm", packages: "external" };
        await (await context({ ...options, plugins: [onceward.esbuild()] })).watch();
        process.stdin.resume();`,
    },
  },
  Rollup: {
    files: {
      "strip.js": STRIP,
      "watch.js": `${PLUGIN} import { watch } from "rollup"; import strip from "./strip.js";
        const rest = { name: "rest", transform: strip, renderChunk: (code) => console.log(code) };
        watch({ input: "src/orders.ts", external: () => true, output: { dir: "dist" }, plugins: [onceward.rollup(), rest] })
          .on("event", ({ error }) => error && console.log(error.message));`,
    },
  },
  webpack: {
    files: {
      "strip.js": STRIP,
      "watch.js": `${PLUGIN} import webpack from "webpack"; import { readFileSync } from "node:fs";
        webpack({
          mode: "development", devtool: false, entry: "./src/orders.ts", externals: /^onceward|names/, externalsType: "commonjs",
          module: { rules: [{ test: /\\.ts$/, loader: "./strip.js" }] }, plugins: [onceward.webpack()],
        }).watch({}, (error, stats) => console.log(error ?? (stats.hasErrors() ? stats.toString() : readFileSync("dist/main.js", "utf8"))));`,
    },
  },
};

for (const [name, { files, args = ["watch.js"] }] of Object.entries(WATCHERS)) {
  test(`${name} follows a constant and a type in other files`, async () => {
    const project = toolchainsApp(files);
    const watcher = project.start(...args);
    let output = "";
    for (const stream of [watcher.stdout, watcher.stderr]) stream.on("data", (chunk) => (output += chunk));
    const expectAfter = async (edit: Files, expected: string) => {
      output = "";
      let savedAt = -Infinity;
      await eventually(() => {
        if (stripVTControlCharacters(output).includes(expected)) return true;
        // No tool says when its watcher has started, and one that has not would miss a single save.
        if (performance.now() - savedAt > 3000) {
          project.write(edit);
          savedAt = performance.now();
        }
        throw new Error(`Expected ${expected} in:\n${output.slice(-3000)}`);
      });
      assert.equal(watcher.exitCode, null);
    };
    try {
      await expectAfter({}, '"settlements"');
      await expectAfter(scopeNamed("renamed"), '"renamed"');
      await expectAfter(orderWith("orderID"), WRONG_KEY);
      await expectAfter(orderWith("orderId"), '"renamed"');
    } finally {
      watcher.kill();
    }
  });
}

test.run();
