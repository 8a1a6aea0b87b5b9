import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "./paths.js";

const PREFIX = "left out: ";

export function installedVersion(name: string, root = ROOT): string {
  return JSON.parse(readFileSync(join(root, "node_modules", name, "package.json"), "utf8")).version;
}

/** Says that a case cannot apply to the version under test, and why. The runner shows this even if the file passes. */
export function leaveOut(what: string, reason: string): void {
  console.log(`\n${PREFIX}${what}, since ${reason}`);
}

export function leftOutIn(output: string): string[] {
  return output.split("\n").filter((line) => line.startsWith(PREFIX));
}
