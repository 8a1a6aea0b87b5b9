import type ts from "typescript";
import type { Code, Span } from "../codes.js";
import type { Typing } from "../compiler.js";
import { printable } from "../wording.js";

/** The analysis of one file: what it asks the compiler through, and where its findings go. */
export class AnalysisContext implements Typing {
  readonly ts: Typing["ts"];
  readonly program: ts.Program;
  readonly checker: ts.TypeChecker;
  readonly diagnostics: ts.DiagnosticWithLocation[] = [];
  readonly constantFiles = new Set<ts.SourceFile>();

  constructor(
    typing: Typing,
    readonly file: ts.SourceFile,
  ) {
    this.ts = typing.ts;
    this.program = typing.program;
    this.checker = typing.checker;
  }

  report(code: Code, place: ts.Node | Span, message: string): undefined {
    const start = "start" in place ? place.start : place.getStart(this.file);
    this.diagnostics.push({
      category: this.ts.DiagnosticCategory.Error,
      code,
      file: this.file,
      start,
      length: place.end - start,
      messageText: printable(message),
    });
  }
}
