import { writeFileSync } from "node:fs";
import { dirname, join, posix, resolve } from "node:path";
import type ts from "typescript";
import type { Compiler } from "../../transformer/compiler.js";
import { normalize } from "../../transformer/workspace/workspace.js";
import { nearestFile } from "../nearest-file.js";
import { shown } from "../solution.js";

const NAME = "onceward.scopes.json";

export interface RecordedScope {
  readonly scope: string;
  /** The source file that had it. */
  readonly path: string;
}

/** The committed list of scopes: a JSON object from each scope to its source file. */
export class ScopesFile {
  readonly path: string;
  /** Undefined if there is no file yet. */
  readonly source: ts.JsonSourceFile | undefined;
  readonly entries: readonly (RecordedScope & { readonly node: ts.Node })[];

  /** The nearest one at or above a tsconfig file, or else a new one beside it. */
  constructor(ts: Compiler, tsconfig: string) {
    const found = nearestFile(dirname(tsconfig), NAME);
    this.path = normalize(found ?? join(dirname(tsconfig), NAME));
    this.source = found === undefined ? undefined : ts.parseJsonText(this.path, ts.sys.readFile(this.path) ?? "");
    this.entries = this.source ? this.#read(ts, this.source) : [];
  }

  write(scopes: readonly RecordedScope[]): void {
    const folder = posix.dirname(this.path);
    // Sorted, a line each, so that it merges well.
    const lines = scopes
      .map(({ scope, path }) => `\n  ${JSON.stringify(scope)}: ${JSON.stringify(posix.relative(folder, path))}`)
      .sort();
    writeFileSync(this.path, lines.length > 0 ? `{${lines.join(",")}\n}\n` : "{}\n");
  }

  #read(ts: Compiler, source: ts.JsonSourceFile): ScopesFile["entries"] {
    const refuse = (fault: string): never => {
      throw new Error(`${shown(this.path)} ${fault}. Mend it, or restore it from version control.`);
    };
    const { error } = ts.parseConfigFileTextToJson(this.path, source.text);
    if (error) {
      const { line } = source.getLineAndCharacterOfPosition(error.start ?? 0);
      refuse(`cannot be read at line ${line + 1} (${ts.flattenDiagnosticMessageText(error.messageText, " ")})`);
    }
    const root = source.statements[0]?.expression;
    if (!root || !ts.isObjectLiteralExpression(root)) return refuse("holds no object");
    return root.properties.map((entry) => {
      if (
        !ts.isPropertyAssignment(entry) ||
        !ts.isStringLiteral(entry.name) ||
        !ts.isStringLiteral(entry.initializer)
      ) {
        return refuse("must give each scope the path of a source file");
      }
      const path = normalize(resolve(dirname(this.path), entry.initializer.text));
      return { scope: entry.name.text, path, node: entry.name };
    });
  }
}
