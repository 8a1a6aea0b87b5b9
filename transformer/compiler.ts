import type ts from "typescript";

/** The host's own TypeScript. The transformer never loads one, since flag values differ between versions. */
export type Compiler = typeof ts;

/** What it takes to ask about types. */
export interface Typing {
  readonly ts: Compiler;
  readonly program: ts.Program;
  readonly checker: ts.TypeChecker;
}

export function alternativesOf(type: ts.Type): readonly ts.Type[] {
  return type.isUnion() ? type.types : [type];
}

/** The symbol that `node` names, past any imports and re-exports. */
export function resolveSymbol(typing: Typing, node: ts.Node): ts.Symbol | undefined {
  const { ts, checker } = typing;
  const symbol = ts.isShorthandPropertyAssignment(node.parent)
    ? checker.getShorthandAssignmentValueSymbol(node.parent)
    : checker.getSymbolAtLocation(node);
  return symbol && pastImports(typing, symbol);
}

export function pastImports({ ts, checker }: Typing, symbol: ts.Symbol): ts.Symbol {
  return symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
}

export function typeOfProperty({ checker }: Typing, type: ts.Type, name: string): ts.Type | undefined {
  const property = checker.getPropertyOfType(checker.getNonNullableType(type), name);
  return property && checker.getTypeOfSymbol(property);
}

/** The file that declares `symbol`, or "". */
export function fileNameOf(symbol: ts.Symbol | undefined): string {
  return symbol?.declarations?.[0]?.getSourceFile().fileName ?? "";
}

/** The name of `symbol` if JavaScript or Node declares it, which tells the real `Map` from an app's own. */
export function platformName({ program }: Typing, symbol: ts.Symbol | undefined): string | undefined {
  const file = symbol?.declarations?.[0]?.getSourceFile();
  const isPlatform = file && (program.isSourceFileDefaultLibrary(file) || file.fileName.includes("/@types/node/"));
  return isPlatform ? symbol?.name : undefined;
}

export function hasModifier(ts: Compiler, declaration: ts.Declaration, flags: ts.ModifierFlags): boolean {
  return (ts.getCombinedModifierFlags(declaration) & flags) !== 0;
}

/** Visits `root` and everything in it. It keeps a queue, since a long chain of operators is deeper than the stack. */
export function walk(root: ts.Node, visit: (node: ts.Node) => void): void {
  const nodes = [root];
  const enqueue = (node: ts.Node) => void nodes.push(node);
  for (const node of nodes) {
    visit(node);
    node.forEachChild(enqueue);
  }
}

export function contains(root: ts.Node, test: (node: ts.Node) => boolean): boolean {
  let isFound = false;
  walk(root, (node) => {
    isFound ||= test(node);
  });
  return isFound;
}
