import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../harness/paths.js";

/** Package names, each with a version or a range. */
export type Versions = Record<string, string>;

export const SET_NAMES = ["oldest", "newest"] as const;

export type SetName = (typeof SET_NAMES)[number];

export const LOCK_FILE = "package-lock.json";

export const PEER_RANGES: Versions = readJson(join(ROOT, "package.json")).peerDependencies;

/** The folder of a set's committed package.json and lock file. */
export function setFolder(name: SetName): string {
  return join(ROOT, "test/peers", name);
}

/** The version that a set's lock file installs, if it has the package. */
export function pinnedVersion(name: SetName, packageName: string): string | undefined {
  return readJson(join(setFolder(name), LOCK_FILE)).packages[`node_modules/${packageName}`]?.version;
}

function readJson(file: string): any {
  return JSON.parse(readFileSync(file, "utf8"));
}
