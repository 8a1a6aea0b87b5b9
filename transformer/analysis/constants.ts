import type ts from "typescript";
import { hasModifier, resolveSymbol } from "../compiler.js";
import { isName, unwrap } from "./annotations.js";
import type { AnalysisContext } from "./context.js";

/** Boxed, so that a constant `undefined` differs from no constant. */
export type Constant = { readonly value: string | number | undefined };

/** The value of an expression that is the same in every run. `outer` holds the declarations being read. */
export function constantOf(
  context: AnalysisContext,
  written: ts.Expression,
  outer: ts.Node[] = [],
): Constant | undefined {
  const { ts } = context;
  const node = unwrap(ts, written);
  if (ts.isStringLiteralLike(node)) return { value: node.text };
  if (ts.isNumericLiteral(node)) return { value: Number(node.text) };
  if (ts.isIdentifier(node) && node.text === "undefined") return { value: undefined };

  const operandOf = (operand: ts.Expression) => constantOf(context, operand, outer)?.value;
  if (ts.isTemplateExpression(node)) {
    const parts = node.templateSpans.flatMap(({ expression, literal }) => [operandOf(expression), literal.text]);
    return parts.includes(undefined) ? undefined : { value: node.head.text + parts.join("") };
  }
  if (ts.isBinaryExpression(node) && node.operatorToken.kind === ts.SyntaxKind.PlusToken) {
    const [left, right] = [operandOf(node.left), operandOf(node.right)];
    if (left === undefined || right === undefined) return undefined;
    return { value: typeof left === "number" && typeof right === "number" ? left + right : `${left}${right}` };
  }
  const isLookup = ts.isElementAccessExpression(node) && ts.isStringLiteralLike(node.argumentExpression);
  if (!isName(ts, isLookup ? node.expression : node)) return undefined;
  const symbol = resolveSymbol(context, isLookup ? node.argumentExpression : node);
  return symbol && constantOfSymbol(context, symbol, outer);
}

export function constantOfSymbol(
  context: AnalysisContext,
  symbol: ts.Symbol,
  outer: ts.Node[] = [],
): Constant | undefined {
  const { ts, checker } = context;
  const declaration = symbol.valueDeclaration ?? symbol.declarations?.[0];
  if (!declaration || outer.includes(declaration)) return undefined;
  if (ts.isEnumMember(declaration)) {
    const value = checker.getConstantValue(declaration);
    return value === undefined ? undefined : { value };
  }

  const type = checker.getTypeOfSymbol(symbol);
  const fromType = type.isStringLiteral() || type.isNumberLiteral() ? { value: type.value } : undefined;
  const isVariable = (symbol.flags & ts.SymbolFlags.Variable) !== 0;
  const isFixed = isVariable
    ? (ts.getCombinedNodeFlags(declaration) & ts.NodeFlags.Const) !== 0
    : hasModifier(ts, declaration, ts.ModifierFlags.Static) && hasModifier(ts, declaration, ts.ModifierFlags.Readonly);
  // Any other property can be assigned to, unless its type leaves it one value.
  if (!isFixed && (isVariable || !fromType)) return undefined;

  if (!fromType) context.constantFiles.add(declaration.getSourceFile());
  // The initializer comes first, since a type can be an assertion about what is only known at run time.
  const initializer = ts.isBindingElement(declaration)
    ? undefined
    : (declaration as ts.VariableDeclaration).initializer;
  return initializer ? constantOf(context, initializer, [...outer, declaration]) : fromType;
}
