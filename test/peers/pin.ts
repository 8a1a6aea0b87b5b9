/** `npm run pin-peers`: writes each set's package.json and lock file afresh, from the ranges and the registry. */
import { execFileSync } from "node:child_process";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { maxSatisfying, minVersion, valid, validRange } from "semver";
import { COMPANIONS } from "./companions.js";
import { LOCK_FILE, PEER_RANGES, SET_NAMES, type SetName, setFolder, type Versions } from "./sets.js";

type Choice = (name: string, range: string) => string;

const oldest: Choice = (_name, range) => minVersion(range).version;

/** npm's own choice would pass over a release that needs a later Node than this one. */
const newest: Choice = (name, range) => {
  if (valid(range) || !validRange(range)) return range;
  const releases = JSON.parse(execFileSync("npm", ["view", name, "versions", "--json"], { encoding: "utf8" }));
  const version = maxSatisfying(releases, range);
  if (!version) throw new Error(`No release of ${name} is in the range ${range}.`);
  return version;
};

function pinned(ranges: Versions, choose: Choice): Versions {
  return Object.fromEntries(Object.entries(ranges).map(([name, range]) => [name, choose(name, range)]));
}

function pin(name: SetName): void {
  const cwd = setFolder(name);
  const dependencies = { ...pinned(PEER_RANGES, { oldest, newest }[name]), ...pinned(COMPANIONS[name], newest) };
  const manifest = { name: `${name}-peers`, private: true, dependencies };
  mkdirSync(cwd, { recursive: true });
  writeFileSync(join(cwd, "package.json"), `${JSON.stringify(manifest, null, 2)}\n`);
  rmSync(join(cwd, LOCK_FILE), { force: true });
  const options = ["--package-lock-only", "--omit-lockfile-registry-resolved", "--no-audit", "--loglevel=error"];
  execFileSync("npm", ["install", ...options], { cwd, stdio: "inherit" });
}

SET_NAMES.forEach(pin);
