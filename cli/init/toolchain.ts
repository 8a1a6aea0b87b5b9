import { basename, dirname } from "node:path";
import type { Compiler } from "../../transformer/compiler.js";
import { installedVersion } from "../../transformer/workspace/load-compiler.js";
import { nearestFile } from "../nearest-file.js";

const NPM = { add: "npm install", run: "npx" };
const BUN = { add: "bun add", run: "bunx" };
const MANAGERS_BY_LOCK_FILE: Record<string, typeof NPM> = {
  "package-lock.json": NPM,
  "pnpm-lock.yaml": { add: "pnpm add", run: "pnpm exec" },
  "yarn.lock": { add: "yarn add", run: "yarn" },
  "bun.lock": BUN,
  "bun.lockb": BUN,
};

/** What a project builds with. */
export interface Toolchain {
  /** Its package manager's commands. */
  readonly add: string;
  readonly run: string;
  /** Whether package.json names the package. One that is merely installed may be another's dependency. */
  uses(name: string): boolean;
  versionOf(name: string): string | undefined;
}

export function toolchainOf(ts: Compiler, tsconfig: string): Toolchain {
  const folder = dirname(tsconfig);
  const lockFile = nearestFile(folder, ...Object.keys(MANAGERS_BY_LOCK_FILE));
  const manifestFile = nearestFile(folder, "package.json");
  const manifest = manifestFile && ts.readConfigFile(manifestFile, ts.sys.readFile).config;
  const named = { ...manifest?.dependencies, ...manifest?.devDependencies };
  return {
    ...(MANAGERS_BY_LOCK_FILE[basename(lockFile ?? "")] ?? NPM),
    uses: (name) => name in named,
    versionOf: (name) => installedVersion(name, folder),
  };
}
