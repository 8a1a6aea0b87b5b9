import { readFileSync } from "node:fs";
import Module from "node:module";
import { resolve } from "node:path";
import { isTypeScript } from "../../workspace/workspace.js";
import { compilerFor } from "./compilers.js";

/** On Node 20, `require` has no hooks but these. */
type Loader = { _resolveFilename(request: string, parent?: { filename?: string }, ...rest: unknown[]): string };
type Compilable = NodeJS.Module & { _compile(code: string, path: string): void };

export function hookRequire(): void {
  for (const extension of [".ts", ".tsx", ".cts", ".mts"]) {
    require.extensions[extension] = (module, path) =>
      (module as Compilable)._compile(compilerFor("commonjs").compile(path, readFileSync(path, "utf8")), path);
  }
  const loader = Module as unknown as Loader;
  const resolveFilename = loader._resolveFilename;
  loader._resolveFilename = (request, parent, ...rest) => {
    const importer = parent?.filename;
    const found = importer && isTypeScript(importer) && compilerFor("commonjs").resolve(request, importer);
    return resolveFilename.call(loader, found ? resolve(found) : request, parent, ...rest);
  };
}
