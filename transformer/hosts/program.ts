import type ts from "typescript";
import { withBuildErrors } from "../analysis/diagnostics.js";
import type { Compiler } from "../compiler.js";
import { treeEmitter } from "../emit/tree.js";

/** In the global registry, so that two copies of this package also wrap a program once. */
const INSTRUMENTED = Symbol.for("onceward.instrumented");

type Diagnose = (file?: ts.SourceFile, ...rest: never[]) => readonly ts.Diagnostic[];

/** The incremental builder asks `getBindAndCheckDiagnostics`, which is internal, and nothing else. */
type Internals = { [INSTRUMENTED]?: true; getBindAndCheckDiagnostics: Diagnose };

/** Makes a program report build errors with its semantic diagnostics, and emit wrappers. Says if it had to. */
export function instrument(ts: Compiler, program: ts.Program): boolean {
  const internals = program as ts.Program & Internals;
  if (internals[INSTRUMENTED]) return false;
  internals[INSTRUMENTED] = true;

  const extend =
    (diagnose: Diagnose): Diagnose =>
    (file, ...rest) =>
      withBuildErrors(ts, program, file ? [file] : program.getSourceFiles(), () => diagnose(file, ...rest));
  internals.getSemanticDiagnostics = extend(program.getSemanticDiagnostics) as ts.Program["getSemanticDiagnostics"];
  internals.getBindAndCheckDiagnostics = extend(internals.getBindAndCheckDiagnostics);

  const { emit } = program;
  program.emit = (file, write, cancellation, onlyDeclarations, transformers, ...rest) => {
    const before = [treeEmitter(ts, program), ...(transformers?.before ?? [])];
    return emit(file, write, cancellation, onlyDeclarations, { ...transformers, before }, ...rest);
  };
  return true;
}
