import type ts from "typescript";
import { type Compiler, fileNameOf, pastImports, resolveSymbol, type Typing, typeOfProperty } from "../compiler.js";

export type AnnotationName =
  "Idempotent" | "Deduplicated" | "JdbcTransaction" | "ResourceTransaction" | "IdempotencyKey";

export interface Annotation {
  readonly name: AnnotationName;
  readonly decorator: ts.Decorator;
  /** The annotation's name as it is written. */
  readonly callee: ts.Expression;
  readonly arguments: readonly ts.Expression[];
  /** The type of the property that marks it as Onceward's. */
  readonly brand: ts.Type;
}

const BRAND = "~onceward";
const NEST_ROUTE_FILE = /\/@nestjs\/common\/decorators\/http\/(request-mapping|sse)\.decorator\.d\.[cm]?ts$/;

type Branding = Pick<Annotation, "name" | "brand">;
const brandings = new WeakMap<ts.Type, (Branding & { fileName: string }) | undefined>();

/** Goes by what the name resolves to, so any alias counts and another package's `Idempotent` does not. */
export function annotationOf(typing: Typing, decorator: ts.Decorator): Annotation | undefined {
  const { callee, arguments: given } = partsOf(typing.ts, decorator);
  const branding = brandingOf(typing, originalOf(typing, callee));
  return branding && { name: branding.name, brand: branding.brand, decorator, callee, arguments: given };
}

/** Defined only for the annotations themselves. A function that merely has the type of one may do something else. */
export function brandingOf(typing: Typing, symbol: ts.Symbol | undefined): Branding | undefined {
  if (!symbol?.valueDeclaration) return undefined;
  const type = typing.checker.getTypeOfSymbol(symbol);
  if (!brandings.has(type)) {
    const brand = typeOfProperty(typing, type, BRAND);
    const name = brand && typeOfProperty(typing, brand, "name");
    const fileName = fileNameOf(brand?.getSymbol());
    brandings.set(
      type,
      brand && name?.isStringLiteral() ? { name: name.value as AnnotationName, brand, fileName } : undefined,
    );
  }
  const branding = brandings.get(type);
  return branding?.fileName === fileNameOf(symbol) ? branding : undefined;
}

/** What a name stands for, past imports and `const` copies. */
function originalOf(typing: Typing, name: ts.Expression, copies: ts.Node[] = []): ts.Symbol | undefined {
  const { ts, checker } = typing;
  const symbol = isName(ts, name) ? resolveSymbol(typing, name) : undefined;
  const copy = symbol?.valueDeclaration;
  if (!copy || copies.includes(copy) || !(ts.getCombinedNodeFlags(copy) & ts.NodeFlags.Const)) return symbol;
  if (ts.isBindingElement(copy)) {
    const member = checker.getTypeAtLocation(copy.parent).getProperty((copy.propertyName ?? copy.name).getText());
    return member && pastImports(typing, member);
  }
  const source = ts.isVariableDeclaration(copy) && copy.initializer && unwrap(ts, copy.initializer);
  return source && isName(ts, source) ? originalOf(typing, source, [...copies, copy]) : symbol;
}

/** Which of Nest's route decorators this is: `@Sse`, one of the others, or none. */
export function nestRouteOf({ ts, checker }: Typing, decorator: ts.Decorator): "sse" | "request-mapping" | undefined {
  const fileName = fileNameOf(checker.getTypeAtLocation(partsOf(ts, decorator).callee).getSymbol());
  return NEST_ROUTE_FILE.exec(fileName)?.[1] as "sse" | "request-mapping" | undefined;
}

export function decoratorsOf(ts: Compiler, node: ts.Node): ts.Decorator[] {
  return (node as ts.HasDecorators).modifiers?.filter(ts.isDecorator) ?? [];
}

/** Whether the compiler checks and emits a decorator on this method or parameter. Elsewhere it objects, and drops it. */
export function compilerAllows({ ts, program }: Typing, { parent: target }: ts.Decorator): boolean {
  const method = ts.isParameter(target) ? target.parent : target;
  if (!isMethodWithBody(ts, method)) return false;
  if (!program.getCompilerOptions().experimentalDecorators) return method === target;
  return ts.isClassDeclaration(method.parent) && !ts.isPrivateIdentifier(method.name);
}

export type Method = ts.MethodDeclaration & { readonly body: ts.Block; readonly parent: ts.ClassLikeDeclaration };

export function isMethodWithBody(ts: Compiler, node: ts.Node): node is Method {
  return ts.isMethodDeclaration(node) && node.body !== undefined && ts.isClassLike(node.parent);
}

export function isName(ts: Compiler, node: ts.Expression): boolean {
  return ts.isIdentifier(node) || (ts.isPropertyAccessExpression(node) && isName(ts, node.expression));
}

/** The expression inside any brackets and type assertions. */
export function unwrap(ts: Compiler, node: ts.Expression): ts.Expression {
  const isWrapper =
    ts.isParenthesizedExpression(node) ||
    ts.isAssertionExpression(node) ||
    ts.isSatisfiesExpression(node) ||
    ts.isNonNullExpression(node);
  return isWrapper ? unwrap(ts, node.expression) : node;
}

function partsOf(ts: Compiler, decorator: ts.Decorator): Pick<Annotation, "callee" | "arguments"> {
  const expression = unwrap(ts, decorator.expression);
  return ts.isCallExpression(expression)
    ? { callee: unwrap(ts, expression.expression), arguments: expression.arguments }
    : { callee: expression, arguments: [] };
}
