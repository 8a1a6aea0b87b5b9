import type ts from "typescript";
import type { Compiler } from "../compiler.js";

/** The little of a file that concerns annotations. It is syntax alone, so it lasts as long as the parsed file. */
interface Outline {
  readonly decorators: readonly ts.Decorator[];
  readonly subclasses: readonly ts.ClassLikeDeclaration[];
}

const EMPTY: Outline = { decorators: [], subclasses: [] };
const outlines = new WeakMap<ts.SourceFile, Outline>();

export function outlineOf(ts: Compiler, file: ts.SourceFile): Outline {
  if (file.isDeclarationFile) return EMPTY;
  let outline = outlines.get(file);
  if (!outline) {
    const isSubclass = (node: ts.Node): node is ts.ClassLikeDeclaration =>
      ts.isClassLike(node) && node.heritageClauses?.[0]?.token === ts.SyntaxKind.ExtendsKeyword;
    outline = {
      decorators: findAround(file, "@", ts.isDecorator),
      subclasses: findAround(file, "extends", isSubclass),
    };
    outlines.set(file, outline);
  }
  return outline;
}

/** Enters only the nodes whose text holds `marker`, so a file without one costs a string search. */
function findAround<Found extends ts.Node>(
  file: ts.SourceFile,
  marker: string,
  isFound: (node: ts.Node) => node is Found,
): Found[] {
  const found: Found[] = [];
  const pending: ts.Node[] = [file];
  let next = file.text.indexOf(marker);
  for (let node = pending.pop(); node && next >= 0; node = pending.pop()) {
    if (next < node.pos) next = file.text.indexOf(marker, node.pos);
    if (next < 0 || next >= node.end) continue;
    if (isFound(node)) found.push(node);
    const children: ts.Node[] = [];
    node.forEachChild((child) => void children.push(child));
    for (const child of children.reverse()) pending.push(child);
  }
  return found;
}
