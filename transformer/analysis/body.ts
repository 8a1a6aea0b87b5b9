import type ts from "typescript";
import { Code } from "../codes.js";
import { type Compiler, walk } from "../compiler.js";
import { bindingsOf, namesIn } from "../parameters.js";
import { quote } from "../wording.js";
import type { Method } from "./annotations.js";
import type { AnalysisContext } from "./context.js";

/**
 * Checks that the body means the same inside a wrapper, and gives the parameters that it may assign to. That goes by
 * name alone: a shadowed name costs one needless copy.
 */
export function checkBody(context: AnalysisContext, method: Method): string[] {
  const { ts } = context;
  const { Identifier, VariableDeclarationList } = ts.SyntaxKind;
  const parameters = new Set(bindingsOf(ts, method).map(({ text }) => text));
  const assigned = new Set<string>();
  const isInBody = (node: ts.Node) =>
    ts.findAncestor(node, (outer) => ts.isFunctionLike(outer) || ts.isClassStaticBlockDeclaration(outer)) === method;
  walk(method.body, (node) => {
    if (node.kind === Identifier) {
      const { text } = node as ts.Identifier;
      if (parameters.has(text) && isAssigned(ts, node)) assigned.add(text);
    } else if (node.kind === VariableDeclarationList && !(node.flags & ts.NodeFlags.BlockScoped) && isInBody(node)) {
      const names = (node as ts.VariableDeclarationList).declarations.flatMap(({ name }) => namesIn(ts, name));
      for (const name of names.filter(({ text }) => parameters.has(text))) {
        const cause = `This 'var' redeclares the parameter ${quote(name.text)}, and would hide its value in the wrapper.`;
        context.report(Code.RedeclaredParameter, name, `${cause} Rename it, or assign without 'var'.`);
      }
    }
  });
  return [...assigned];
}

function isAssigned(ts: Compiler, node: ts.Node): boolean {
  const { SyntaxKind } = ts;
  const { parent } = node;
  if (ts.isBinaryExpression(parent)) {
    const { kind } = parent.operatorToken;
    return parent.left === node && kind >= SyntaxKind.FirstAssignment && kind <= SyntaxKind.LastAssignment;
  }
  if (ts.isPrefixUnaryExpression(parent) || ts.isPostfixUnaryExpression(parent)) {
    return parent.operator === SyntaxKind.PlusPlusToken || parent.operator === SyntaxKind.MinusMinusToken;
  }
  if (ts.isForInStatement(parent) || ts.isForOfStatement(parent)) return parent.initializer === node;
  if (ts.isPropertyAssignment(parent)) return parent.initializer === node && isAssigned(ts, parent);
  switch (parent.kind) {
    case SyntaxKind.ShorthandPropertyAssignment:
    case SyntaxKind.SpreadAssignment:
    case SyntaxKind.SpreadElement:
    case SyntaxKind.ObjectLiteralExpression:
    case SyntaxKind.ArrayLiteralExpression:
    case SyntaxKind.ParenthesizedExpression:
    case SyntaxKind.NonNullExpression:
    case SyntaxKind.AsExpression:
    case SyntaxKind.SatisfiesExpression:
    case SyntaxKind.TypeAssertionExpression:
      return isAssigned(ts, parent);
    default:
      return false;
  }
}
