import type ts from "typescript";
import { analyzerOf } from "../analysis/analyze.js";
import { annotationOf, compilerAllows, isMethodWithBody } from "../analysis/annotations.js";
import { outlineOf } from "../analysis/outline.js";
import type { Compiler } from "../compiler.js";
import type { Placed } from "./project.js";

/**
 * What stops a file in a tool that checks no types: its build errors, and the one error of tsc's that guards a method.
 * A compiler may drop a decorator that it does not allow, which could be an annotation whose import was not followed.
 */
export function faultsOf(ts: Compiler, { program, file }: Placed): ts.Diagnostic[] {
  const analyzer = analyzerOf(ts, program);
  const { typing } = analyzer;
  const misplaced = outlineOf(ts, file).decorators.filter(
    (one) => isMethodWithBody(ts, one.parent) && !compilerAllows(typing, one) && !annotationOf(typing, one),
  );
  return [
    ...analyzer.analyze(file).diagnostics,
    ...misplaced.map((decorator) => ({
      category: ts.DiagnosticCategory.Error,
      code: 1206,
      file,
      start: decorator.getStart(file),
      length: decorator.getWidth(file),
      messageText: "Decorators are not valid here.",
    })),
  ];
}
