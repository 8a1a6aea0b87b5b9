import type ts from "typescript";
import { Code } from "../codes.js";
import type { Compiler } from "../compiler.js";
import { bindingsOf, namesIn } from "../parameters.js";
import { quote } from "../wording.js";
import type { Method } from "./annotations.js";
import type { Context } from "./context.js";

/**
 * Checks that the body means the same inside a wrapper, and gives the parameters that it may assign to. That goes by
 * name alone: a shadowed name costs one needless copy.
 */
export function checkBody(context: Context, method: Method): string[] {
  const { ts } = context;
  const parameters = new Set(bindingsOf(ts, method).map(({ text }) => text));
  const assigned = new Set<string>();
  const queue: [node: ts.Node, isNested: boolean][] = parameters.size > 0 ? [[method.body, false]] : [];
  for (const [node, isNested] of queue) {
    if (ts.isIdentifier(node)) {
      if (parameters.has(node.text) && isAssigned(ts, node)) assigned.add(node.text);
      continue;
    }
    if (!isNested && ts.isVariableDeclarationList(node) && !(node.flags & ts.NodeFlags.BlockScoped)) {
      for (const name of node.declarations.flatMap((declaration) => namesIn(ts, declaration.name))) {
        if (!parameters.has(name.text)) continue;
        const cause = `This 'var' redeclares the parameter ${quote(name.text)}, and would hide its value in the wrapper.`;
        context.report(Code.RedeclaredParameter, name, `${cause} Rename it, or assign without 'var'.`);
      }
    }
    const opensScope = isNested || ts.isFunctionLike(node) || ts.isClassStaticBlockDeclaration(node);
    node.forEachChild((child) => void queue.push([child, opensScope]));
  }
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
