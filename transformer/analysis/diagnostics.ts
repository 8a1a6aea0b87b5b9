import type ts from "typescript";
import type { Compiler } from "../compiler.js";
import { realParameters } from "../parameters.js";
import { analyzerOf, type FileAnalysis } from "./analyze.js";
import { annotationOf, compilerAllows, decoratorsOf } from "./annotations.js";
import { outlineOf } from "./outline.js";

const DECORATORS_NOT_VALID_HERE = 1206;

/** The compiler's ways to say that a parameter or a private member is never read. */
const UNUSED_CODES = new Set([6133, 6138, 6198]);

/** The compiler's ways to say that an annotation has the wrong target or the wrong attributes. */
const MISFIT_CODES = new Set([
  1206, 1238, 1239, 1240, 1241, 1249, 1270, 1271, 2322, 2345, 2353, 2559, 2561, 2769, 2820,
]);

/**
 * The compiler's semantic diagnostics for `files`, which `check` gives, and the build errors. Left out is what the
 * compiler says against an annotation that is erased, or that has a build error to say it better,
 * and that a name is unused when a wrapper reads it.
 */
export function withBuildErrors(
  ts: Compiler,
  program: ts.Program,
  files: readonly ts.SourceFile[],
  check: () => readonly ts.Diagnostic[],
): readonly ts.Diagnostic[] {
  const analyzer = analyzerOf(ts, program);
  const { typing } = analyzer;
  const decorated = files.filter((file) => outlineOf(ts, file).decorators.length > 0);
  for (const decorator of decorated.flatMap((file) => outlineOf(ts, file).decorators)) {
    // The compiler skips a decorator that it does not allow, and would call the names in it unused.
    if (!compilerAllows(typing, decorator) && annotationOf(typing, decorator)) {
      typing.checker.getTypeAtLocation(decorator.expression);
    }
  }
  const fromCompiler = check();
  const analyses = new Map(decorated.map((file) => [file, analyzer.analyze(file)]));
  const kept = fromCompiler.filter((diagnostic) => {
    const analysis = diagnostic.file && analyses.get(diagnostic.file);
    return !analysis || !(isSuperseded(ts, analysis, diagnostic) || isReadByKey(ts, analysis, diagnostic));
  });
  return [...kept, ...[...analyses.values()].flatMap(({ diagnostics }) => diagnostics)];
}

/** Whether the compiler calls a name unused that a key reads. */
export function isReadByKey(ts: Compiler, { file, methods }: FileAnalysis, diagnostic: ts.Diagnostic): boolean {
  const { code, start = 0, length = 0 } = diagnostic;
  if (!UNUSED_CODES.has(code)) return false;
  const reads = methods.flatMap(({ node, key, plan }) => {
    const keyParameter = plan?.deduplicated && realParameters(ts, node)[plan.deduplicated.keyIndex];
    return keyParameter?.name ?? key?.reads ?? [];
  });
  return reads.some((name) => name.pos < start + length && start < name.end && name.getSourceFile() === file);
}

function isSuperseded(ts: Compiler, analysis: FileAnalysis, { code, start = -1 }: ts.Diagnostic): boolean {
  if (!MISFIT_CODES.has(code)) return false;
  const annotations = [...analysis.refused, ...analysis.methods.flatMap((method) => method.annotations)];
  const decorators = annotations.map(({ decorator }) => decorator);
  const holds = (node: ts.Node, position: number) => node.pos <= position && position < node.end;
  const decorator = decorators.find((one) => holds(one, start));
  if (!decorator) return false;
  // This one is said once for all the decorators of a declaration.
  if (code === DECORATORS_NOT_VALID_HERE)
    return decoratorsOf(ts, decorator.parent).every((one) => decorators.includes(one));
  return analysis.diagnostics.some((diagnostic) => holds(decorator, diagnostic.start));
}
