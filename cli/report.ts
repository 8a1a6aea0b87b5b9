import type ts from "typescript";
import type { Compiler } from "../transformer/compiler.js";
import { withCodeFrames } from "../transformer/workspace/build-error.js";
import { ExitCode } from "./exit-code.js";
import { shown } from "./solution.js";

export interface JsonOption {
  readonly json?: boolean;
}

export interface Report {
  readonly errors: readonly ts.Diagnostic[];
  /** What else the user should know, a sentence each. */
  readonly notes?: readonly string[];
}

/** Prints how a command ended, and sets the exit code. */
export function printReport(ts: Compiler, { errors, notes = [] }: Report, { json }: JsonOption): void {
  if (errors.length > 0) process.exitCode = ExitCode.FoundFaults;
  if (json) {
    console.log(JSON.stringify({ errors: errors.map((error) => asData(ts, error)), notes }, null, 2));
    return;
  }
  if (errors.length > 0) {
    const hasColour = process.stdout.isTTY && process.stdout.hasColors();
    console.log(`${withCodeFrames(ts, errors, hasColour)}\n\nFound ${counted(errors.length, "error")}.`);
  }
  for (const note of notes) console.log(note);
}

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

function asData(ts: Compiler, { file, start = 0, length = 0, code, messageText }: ts.Diagnostic): object {
  const message = ts.flattenDiagnosticMessageText(messageText, "\n");
  if (!file) return { code, message };
  const [from, to] = [file.getLineAndCharacterOfPosition(start), file.getLineAndCharacterOfPosition(start + length)];
  const place = { line: from.line + 1, column: from.character + 1, endLine: to.line + 1, endColumn: to.character + 1 };
  return { code, message, file: shown(file.fileName), ...place };
}
