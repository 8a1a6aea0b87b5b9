// `npm start`: builds the example in fixtures/shop with the transformer, shows what that did, and runs it.
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { dirname } from "node:path";

const shown = { stdio: "inherit" };
const tspc = "node_modules/ts-patch/bin/tspc.js";

// The example is an application like any other, with this checkout installed in it.
const installed = "fixtures/shop/node_modules/onceward";
if (!existsSync(installed)) {
  mkdirSync(dirname(installed), { recursive: true });
  symlinkSync(process.cwd(), installed, "junction");
}

console.log("1. A wrong annotation fails the build\n");
const { status } = spawnSync(process.execPath, [tspc, "-p", "fixtures/shop/mistake", "--pretty"], shown);
if (status === 0) throw new Error("The build should have failed.");

console.log("2. A right one becomes a wrapper\n");
execFileSync(process.execPath, [tspc, "-p", "fixtures/shop"], shown);
const output = readFileSync("fixtures/shop/dist/payments.js", "utf8");
console.log(output.match(/^const __once_0 .*$/m)[0]);
console.log(output.match(/^export class Payments .*?^}$/ms)[0]);

console.log("\n3. The example runs\n");
execFileSync(process.execPath, ["fixtures/shop/dist/main.js"], shown);
