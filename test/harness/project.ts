import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  symlinkSync,
  unlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { ROOT } from "./paths.js";

export const PLUGIN = { name: "onceward/transformer", transform: "onceward/transformer", transformProgram: true };

/** A tsconfig.json as an app would have it. An option set to undefined is left out. */
export function tsconfig(compilerOptions: object = {}, rest: object = {}): object {
  const usual = {
    target: "es2022",
    lib: ["es2023"],
    module: "nodenext",
    strict: true,
    skipLibCheck: true,
    types: ["node"],
  };
  return {
    compilerOptions: { ...usual, rootDir: "src", outDir: "out", plugins: [PLUGIN], ...compilerOptions },
    include: ["src"],
    ...rest,
  };
}

/** Paths within a project, each with its text or with data to save as JSON. */
export type Files = Record<string, string | object>;

export interface Outcome {
  readonly status: number | null;
  /** Standard output and standard error, as they came. */
  readonly output: string;
}

/**
 * An app in a temporary folder, with this package and all of its development dependencies installed as links. Unless
 * `files` say otherwise it is CommonJS, named "app", and builds src/ into out/. It is removed when the process exits.
 */
export class Project {
  readonly folder = realpathSync(mkdtempSync(join(tmpdir(), "onceward-app-")));

  /**
   * `links` maps a package's name to the installed one to use for it: `{ typescript: "typescript-5" }`. Null leaves it
   * out. For `onceward` it gives the folder of another build.
   */
  constructor(files: Files = {}, links: Record<string, string | null> = {}) {
    process.setMaxListeners(process.getMaxListeners() + 1).on("exit", () => this.remove());
    const installed = join(ROOT, "node_modules");
    mkdirSync(this.path("node_modules"));
    symlinkSync(links.onceward ?? ROOT, this.path("node_modules/onceward"));
    for (const name of readdirSync(installed).filter((entry) => !entry.startsWith(".") && links[entry] !== null)) {
      symlinkSync(join(installed, links[name] ?? name), this.path(`node_modules/${name}`));
    }
    this.write({ "package.json": { name: "app" }, "tsconfig.json": tsconfig(), ...files });
  }

  path(name: string): string {
    return join(this.folder, name);
  }

  /** Gives the app its own copy of a linked package, or of some entries in it. */
  copyPackage(name: string, entries = ["."]): void {
    const link = this.path(`node_modules/${name}`);
    const installed = realpathSync(link);
    unlinkSync(link);
    for (const entry of entries) cpSync(join(installed, entry), join(link, entry), { recursive: true });
  }

  /** A watcher sees each file whole or not at all. */
  write(files: Files): void {
    for (const [name, content] of Object.entries(files)) {
      mkdirSync(dirname(this.path(name)), { recursive: true });
      writeFileSync(this.path(".draft"), typeof content === "string" ? content : JSON.stringify(content, null, 2));
      renameSync(this.path(".draft"), this.path(name));
    }
  }

  read(name: string): string {
    return readFileSync(this.path(name), "utf8");
  }

  has(name: string): boolean {
    return existsSync(this.path(name));
  }

  /** Starts Node in the project's folder. The caller ends the process. */
  start(...args: string[]): ChildProcessWithoutNullStreams {
    // ts-patch would otherwise find the TypeScript beside its own real path.
    const compiler = this.has("node_modules/typescript") ? realpathSync(this.path("node_modules/typescript")) : "";
    const env = { ...process.env, TSP_COMPILER_TS_PATH: compiler };
    return spawn(process.execPath, args, { cwd: this.folder, env });
  }

  /** Runs Node in the project's folder, to its end. */
  async node(...args: string[]): Promise<Outcome> {
    const child = this.start(...args);
    let output = "";
    for (const stream of [child.stdout, child.stderr])
      stream.setEncoding("utf8").on("data", (text) => (output += text));
    const [status] = await once(child, "close");
    return { status, output };
  }

  /** Builds with the transformer. */
  tspc(...args: string[]): Promise<Outcome> {
    return this.node("node_modules/ts-patch/bin/tspc.js", ...args);
  }

  /** Runs the onceward command. */
  onceward(...args: string[]): Promise<Outcome> {
    return this.node("node_modules/onceward/dist/cli/main.js", ...args);
  }

  /** Builds with the compiler alone, which ignores the plugin. */
  tsc(...args: string[]): Promise<Outcome> {
    return this.node("node_modules/typescript/bin/tsc", ...args);
  }

  remove(): void {
    rmSync(this.folder, { recursive: true, force: true });
  }
}
