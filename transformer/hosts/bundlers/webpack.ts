import type { Compiler } from "webpack";
import type { Splicer } from "./splicer.js";

/** Keeps each module's digest with it in webpack's caches, and builds it again when that differs. */
export function followInWebpack(splicer: Splicer, compiler: Compiler): void {
  compiler.hooks.compilation.tap("onceward", (compilation) => {
    const hooks = compiler.webpack.NormalModule.getCompilationHooks(compilation);
    hooks.loader.tap("onceward", (_context, { buildInfo, resource }) => {
      if (buildInfo) buildInfo.onceward = splicer.digestOf(resource);
    });
    hooks.needBuild.tap("onceward", ({ buildInfo, resource }) => {
      // Undefined leaves the question to other plugins.
      return (buildInfo?.onceward !== splicer.digestOf(resource) || undefined) as boolean;
    });
  });
}
