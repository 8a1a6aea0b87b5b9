import type ts from "typescript";
import type { Compiler } from "../compiler.js";

/** Turns generated text into nodes with no position, for which the printer takes nothing from the user's file. */
export class Snippets {
  readonly #ts: Compiler;
  readonly #shared = new Map<string, ts.Expression>();

  constructor(ts: Compiler) {
    this.#ts = ts;
  }

  /** An identifier, which the printer writes as it is. It needs no parsing, and no pass of the compiler walks it. */
  verbatim(code: string): ts.Expression {
    return this.#ts.factory.createIdentifier(code);
  }

  expression(code: string): ts.Expression {
    return (this.statements(code)[0] as ts.ExpressionStatement).expression;
  }

  /** Parsed once, for text that most methods have. The nodes must not be changed. */
  sharedExpression(code: string): ts.Expression {
    const expression = this.#shared.get(code) ?? this.expression(code);
    this.#shared.set(code, expression);
    return expression;
  }

  statements(code: string): readonly ts.Statement[] {
    const ts = this.#ts;
    const nowhere = { pos: -1, end: -1 };
    const detach = (node: ts.Node): undefined => {
      (ts.setTextRange(node, nowhere) as { flags: ts.NodeFlags }).flags |= ts.NodeFlags.Synthesized;
      ts.forEachChild(node, detach, (list) => void ts.setTextRange(list, nowhere).forEach(detach));
    };
    const { statements } = ts.createSourceFile("generated.ts", code, ts.ScriptTarget.Latest);
    statements.forEach(detach);
    return statements;
  }
}
