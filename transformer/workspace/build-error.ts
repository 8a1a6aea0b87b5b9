import { stripVTControlCharacters } from "node:util";
import type ts from "typescript";
import type { Compiler } from "../compiler.js";

/** A fault in the user's project. Its stack would only show the inside of the tool. */
export class BuildError extends Error {
  override readonly name = "BuildError";

  constructor(message: string) {
    super(message);
    this.stack = `${this.name}: ${message}`;
  }

  static of(ts: Compiler, diagnostics: readonly ts.Diagnostic[]): BuildError {
    return new BuildError(withCodeFrames(ts, diagnostics));
  }
}

export function withCodeFrames(ts: Compiler, diagnostics: readonly ts.Diagnostic[], hasColour = false): string {
  const text = ts.formatDiagnosticsWithColorAndContext(diagnostics, {
    getCanonicalFileName: (name) => name,
    getCurrentDirectory: () => process.cwd(),
    getNewLine: () => "\n",
  });
  return (hasColour ? text : stripVTControlCharacters(text)).trimEnd();
}
