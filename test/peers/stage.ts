import { execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { ROOT } from "../harness/paths.js";
import { installedVersion } from "../harness/versions.js";
import { LOCK_FILE, PEER_RANGES, SET_NAMES, type SetName, setFolder } from "./sets.js";

/** The built package, the compiled tests, and the files that they read. */
const STAGED = ["package.json", "transformer.js", "dist", ".build", "docs", "LICENSE"];

/**
 * Copies the build to where it finds a set's peers, and gives that folder. A link to the build would not do, since Node
 * resolves from a file's real path. Any package that the set lacks is the checkout's.
 */
export function stageWithPeers(given: string, print: (line: string) => void): string {
  const name = SET_NAMES.find((known) => known === given);
  if (!name) throw new Error(`There is no set of peers named "${given}". Use ${SET_NAMES.join(" or ")}.`);
  const cache = join(ROOT, ".tools", `peers-${name}`);
  install(name, cache);
  const folder = join(cache, "onceward");
  rmSync(folder, { recursive: true, force: true });
  for (const entry of STAGED) cpSync(join(ROOT, entry), join(folder, entry), { recursive: true });
  linkPackages([ROOT, cache], folder);
  print(
    Object.keys(PEER_RANGES)
      .map((peer) => `${peer} ${installedVersion(peer, folder)}`)
      .join(", "),
  );
  return folder;
}

/** Of two sources that have a package, the later one gives it. */
function linkPackages(sources: string[], folder: string): void {
  const packages = new Map(sources.flatMap((source) => packagesIn(join(source, "node_modules"))));
  for (const [name, installed] of packages) {
    const link = join(folder, "node_modules", name);
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(installed, link);
  }
}

function packagesIn(modules: string): [name: string, folder: string][] {
  return readdirSync(modules)
    .filter((entry) => !entry.startsWith("."))
    .flatMap((entry) =>
      entry.startsWith("@") ? readdirSync(join(modules, entry)).map((name) => `${entry}/${name}`) : entry,
    )
    .map((name) => [name, join(modules, name)]);
}

function install(name: SetName, cache: string): void {
  const lock = readFileSync(join(setFolder(name), LOCK_FILE), "utf8");
  // Written last, so that an install which was cut short is made again.
  const installedLock = join(cache, "installed-lock.json");
  if (existsSync(installedLock) && readFileSync(installedLock, "utf8") === lock) return;
  rmSync(cache, { recursive: true, force: true });
  cpSync(setFolder(name), cache, { recursive: true });
  execFileSync("npm", ["ci", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"], {
    cwd: cache,
    stdio: "inherit",
  });
  writeFileSync(installedLock, lock);
}
