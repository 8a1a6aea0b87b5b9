import { ModuleCompiler, type ModuleFormat } from "../../workspace/module-compiler.js";

const compilers: Partial<Record<ModuleFormat, ModuleCompiler>> = {};

/** Made on first use, so that only the thread that compiles loads a compiler. */
export function compilerFor(format: ModuleFormat): ModuleCompiler {
  compilers[format] ??= new ModuleCompiler(format, { tsconfig: process.env.ONCEWARD_TSCONFIG || undefined });
  return compilers[format];
}
