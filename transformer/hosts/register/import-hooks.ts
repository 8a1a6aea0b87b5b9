import { readFile } from "node:fs/promises";
import type { LoadHook, ResolveHook } from "node:module";
import { fileURLToPath, pathToFileURL } from "node:url";
import { isTypeScript } from "../../workspace/workspace.js";
import { compilerFor } from "./compilers.js";

function typeScriptFileAt(url: string | undefined): string | undefined {
  const path = url?.startsWith("file:") ? fileURLToPath(url) : undefined;
  return path && isTypeScript(path) ? path : undefined;
}

export const resolve: ResolveHook = (specifier, context, next) => {
  const importer = typeScriptFileAt(context.parentURL);
  const found = importer && compilerFor("module").resolve(specifier, importer);
  return next(found ? pathToFileURL(found).href : specifier, context);
};

export const load: LoadHook = async (url, context, next) => {
  const path = typeScriptFileAt(url);
  if (!path) return next(url, context);
  const compiler = compilerFor("module");
  // Given no source, Node leaves the file to `require`.
  if (compiler.formatOf(path) === "commonjs") return { format: "commonjs", shortCircuit: true };
  return { format: "module", source: compiler.compile(path, await readFile(path, "utf8")), shortCircuit: true };
};
