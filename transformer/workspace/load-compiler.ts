import { createRequire } from "node:module";
import { join } from "node:path";
import type { Compiler } from "../compiler.js";

export interface LoadedCompiler {
  readonly ts: Compiler;
  /** Where its lib.*.d.ts files are. */
  readonly libFolder: string;
  /** Reads a source or one of those. */
  readFile(path: string): string | undefined;
}

/** ts-morph holds the libraries in memory, and serves them from here. */
const BUNDLED_LIB_FOLDER = "/node_modules/typescript/lib";

/** The project's own TypeScript if it can run the transformer, since defaults differ between versions. Else ts-morph's. */
export function loadCompiler(folder: string): LoadedCompiler {
  if (runsTransformer(installedVersion("typescript", folder))) {
    const ts: Compiler = requireFrom(folder)("typescript");
    return { ts, libFolder: join(ts.getDefaultLibFilePath({}), ".."), readFile: (path) => ts.sys.readFile(path) };
  }
  const morph: typeof import("ts-morph") = require("ts-morph");
  const ts = morph.ts as unknown as Compiler;
  const libraries = new morph.Project().getModuleResolutionHost();
  const isLibrary = (path: string) => path.startsWith(`${BUNDLED_LIB_FOLDER}/lib.`);
  return {
    ts,
    libFolder: BUNDLED_LIB_FOLDER,
    readFile: (path) => (isLibrary(path) ? libraries.readFile(path) : ts.sys.readFile(path)),
  };
}

export function runsTransformer(typescriptVersion: string | undefined): boolean {
  return /^(5\.9|6)\./.test(typescriptVersion ?? "");
}

/** The version of a package that code in `folder` would load, if there is one. */
export function installedVersion(name: string, folder: string): string | undefined {
  try {
    return requireFrom(folder)(`${name}/package.json`).version;
  } catch {
    return undefined;
  }
}

function requireFrom(folder: string): NodeJS.Require {
  return createRequire(join(folder, "package.json"));
}
