import { readFileSync, realpathSync } from "node:fs";
import type { LoadHook, ResolveHook } from "node:module";
import { fileURLToPath, pathToFileURL } from "node:url";
import { isTypeScript } from "../../workspace/workspace.js";
import { compilerFor } from "./compilers.js";

function typeScriptFileAt(url: string | undefined): string | undefined {
  const path = url?.startsWith("file:") ? fileURLToPath(url) : undefined;
  return path && isTypeScript(path) ? path : undefined;
}

function loadHook({ leavesCommonJs }: { leavesCommonJs: boolean }): LoadHook {
  return (url, context, next) => {
    const path = typeScriptFileAt(url);
    if (!path) return next(url, context);
    const format = compilerFor("module").formatOf(path);
    // Given no source, Node leaves the file to `require`.
    if (format === "commonjs" && leavesCommonJs) return { format, shortCircuit: true };
    return { format, source: compilerFor(format).compile(path, readFileSync(path, "utf8")), shortCircuit: true };
  };
}

export const resolve: ResolveHook = (specifier, context, next) => {
  const importer = typeScriptFileAt(context.parentURL);
  const found = importer && compilerFor("module").resolve(specifier, importer);
  return found ? { url: pathToFileURL(realpathSync(found)).href, shortCircuit: true } : next(specifier, context);
};

/** With `resolve`, for `register`, which runs them in a thread of their own. */
export const load = loadHook({ leavesCommonJs: true });

/** For `registerHooks`, which `require` goes through too. */
export const hooksInThread = { resolve, load: loadHook({ leavesCommonJs: false }) };
