import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, rmSync } from "node:fs";
import { machine } from "node:os";
import { delimiter, join, relative, sep } from "node:path";
import { ROOT } from "./paths.js";

/** Under root the servers run as another user, who may have no way into the checkout. */
const TOOLS = process.getuid?.() === 0 ? "/var/cache/onceward-tools" : join(ROOT, ".tools");

/** A program that tests or benchmarks need, and the packages that hold it. */
export interface Program {
  readonly executable: string;
  readonly conda: string;
  readonly debian?: string;
  /** A release of conda-forge's package, or the start of one: "24" or "20.19.3". */
  readonly version?: string;
}

const POSTGRES: Program = { executable: "initdb", conda: "postgresql" };

/** The folder of the server programs of conda-forge's PostgreSQL, which is the newest release when it is fetched. */
export function newestPostgresPrograms(): string {
  return fetchProgram(POSTGRES);
}

/** The `node` program of conda-forge's build of that version. */
export function nodeProgram(version: string): string {
  return join(fetchProgram({ executable: "node", conda: "nodejs", version }), "node");
}

/** The folder of PostgreSQL's server programs: `TEST_POSTGRES_PROGRAMS`, or else the machine's own. */
export function postgresPrograms(): string {
  if (process.env.TEST_POSTGRES_PROGRAMS) return process.env.TEST_POSTGRES_PROGRAMS;
  // Debian keeps them off PATH.
  const configured = spawnSync("pg_config", ["--bindir"], { encoding: "utf8" }).stdout?.trim();
  return findProgram({ ...POSTGRES, debian: "postgresql" }, [
    ...(configured ? [configured] : []),
    ...debianPostgresFolders("/"),
  ]);
}

/** The folder that holds `program`: the machine's own, or else a fetched build. */
export function findProgram(program: Program, likelyFolders: string[] = []): string {
  const folders = [...likelyFolders, ...(process.env.PATH ?? "").split(delimiter), "/usr/sbin"];
  return holding(program, folders) ?? fetchProgram(program);
}

/** The folder of a build of `program`, fetched on first use from conda-forge or else from Debian. */
function fetchProgram(program: Program): string {
  const prefix = join(TOOLS, condaName(program, "-"));
  const fetched = () =>
    holding(program, [
      ...["bin", "usr/bin", "usr/sbin"].map((bin) => join(prefix, bin)),
      ...debianPostgresFolders(prefix),
    ]);
  const failures: string[] = [];
  for (const fetch of [fromCondaForge, fromDebian]) {
    if (fetched()) break;
    const umask = process.umask(0o022);
    try {
      rmSync(prefix, { recursive: true, force: true });
      fetch(program, prefix);
    } catch (error) {
      failures.push(String(error));
    } finally {
      process.umask(umask);
    }
  }
  const folder = fetched();
  if (folder) return folder;
  const installLine = program.debian
    ? `sudo apt-get install ${program.debian}`
    : `micromamba create -y -p ${prefix} -c conda-forge ${condaName(program, "=")}`;
  throw new Error(`${program.executable} is missing and could not be fetched. Install it with: ${installLine}`, {
    cause: failures,
  });
}

function condaName({ conda, version }: Program, separator: string): string {
  return version ? `${conda}${separator}${version}` : conda;
}

function fromCondaForge(program: Program, prefix: string): void {
  const conda = condaName(program, "=");
  execFileSync("micromamba", ["create", "-qy", "-p", prefix, "--override-channels", "-c", "conda-forge", conda]);
}

function fromDebian({ debian }: Program, prefix: string): void {
  if (!debian) return;
  // Package lists of its own: the machine's may be missing or stale, and only root could update them.
  const lists = join(prefix, "lists");
  mkdirSync(join(lists, "partial"), { recursive: true });
  const apt = (...args: string[]): string =>
    execFileSync("apt-get", ["-o", `Dir::State::Lists=${lists}`, "-o", `Dir::Cache=${lists}`, ...args], {
      cwd: prefix,
      encoding: "utf8",
      stdio: "pipe",
    });
  apt("update");
  // A simulated install names the package and whatever it needs that the machine lacks.
  const plan = apt("install", "-s", "--reinstall", "--no-install-recommends", debian);
  apt("download", ...[...plan.matchAll(/^Inst (\S+)/gm)].map((match) => match[1]));
  rmSync(lists, { recursive: true });
  for (const archive of readdirSync(prefix)) execFileSync("dpkg-deb", ["-x", archive, "."], { cwd: prefix });
}

/** The environment in which the programs in `folder` find the libraries that Debian's build was fetched with. */
export function environmentFor(folder: string): NodeJS.ProcessEnv {
  if (!folder.startsWith(TOOLS)) return process.env;
  const prefix = join(TOOLS, relative(TOOLS, folder).split(sep)[0]);
  const libraries = ["lib", "usr/lib"].map((lib) => join(prefix, lib, `${machine()}-linux-gnu`));
  return { ...process.env, LD_LIBRARY_PATH: libraries.join(delimiter) };
}

function debianPostgresFolders(root: string): string[] {
  const versions = join(root, "usr/lib/postgresql");
  return existsSync(versions) ? readdirSync(versions).map((version) => join(versions, version, "bin")) : [];
}

function holding({ executable }: Program, folders: string[]): string | undefined {
  return folders.find((folder) => existsSync(join(folder, executable)));
}
