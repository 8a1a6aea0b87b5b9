import { hash } from "node:crypto";
import { existsSync, readFileSync, utimesSync } from "node:fs";
import { ModuleCompiler, type ModuleFormat } from "../../workspace/module-compiler.js";
import type { WorkspaceOptions } from "../../workspace/options.js";
import { hoistMocks } from "./hoist-mocks.js";

interface TransformOptions {
  readonly configString: string;
  readonly instrument: boolean;
  readonly supportsStaticESM?: boolean;
}

interface Transformer {
  getCacheKey(source: string, path: string, options: TransformOptions): string;
  process(source: string, path: string, options: TransformOptions): { code: string };
}

/** What this process has handed to Jest, in one format. */
class Served {
  readonly #compiler: ModuleCompiler;
  readonly #files = new Map<string, { readonly source: string; readonly code: string }>();

  constructor(format: ModuleFormat, options: WorkspaceOptions) {
    this.#compiler = new ModuleCompiler(format, options);
  }

  compile(path: string, source: string): string {
    const known = this.#files.get(path);
    if (known?.source === source) return known.code;
    const code = this.#compiler.compile(path, source, [hoistMocks(this.#compiler.workspace.ts)]);
    this.#files.set(path, { source, code });
    return code;
  }

  /** A Jest process never asks again for a file with the same modification time, so an outdated one is touched. */
  refresh(): void {
    if (!this.#compiler.workspace.refresh()) return;
    for (const [path, { source, code }] of [...this.#files]) {
      this.#files.delete(path);
      if (this.#isOutdated(path, source, code)) utimesSync(path, new Date(), new Date());
    }
  }

  #isOutdated(path: string, source: string, code: string): boolean {
    // Jest sees for itself that a file was edited or removed.
    if (!existsSync(path) || readFileSync(path, "utf8") !== source) return false;
    try {
      return this.compile(path, source) !== code;
    } catch {
      return true;
    }
  }
}

const served = new Map<string, Served>();

/** Jest calls this before each test file. */
function createTransformer(options: WorkspaceOptions = {}): Transformer {
  for (const each of served.values()) each.refresh();
  const compile = (source: string, path: string, { supportsStaticESM }: TransformOptions) => {
    const format = supportsStaticESM ? "module" : "commonjs";
    const key = JSON.stringify([format, options.tsconfig]);
    const each = served.get(key) ?? new Served(format, options);
    served.set(key, each);
    return each.compile(path, source);
  };
  return {
    // The output depends on other files, so only the output itself makes a key that cannot go stale.
    getCacheKey: (source, path, given) =>
      hash("sha256", JSON.stringify([compile(source, path, given), path, given.configString, given.instrument])).slice(
        0,
        32,
      ),
    process: (source, path, given) => ({ code: compile(source, path, given) }),
  };
}

/** "onceward/jest": a Jest transform for TypeScript files. */
export = { createTransformer };
