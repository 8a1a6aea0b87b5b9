import type ts from "typescript";
import { contains, hasModifier, resolveSymbol, type Typing } from "../compiler.js";
import { annotationOf, decoratorsOf, isMethodWithBody, isName, type Method } from "./annotations.js";
import { readAttributes } from "./attributes.js";
import { AnalysisContext } from "./context.js";
import { defaultScopeOf } from "./method-name.js";
import { outlineOf } from "./outline.js";

/**
 * Who else in the program could come to use a method's default scope. It is built from outlines, and asks the checker
 * about a method only when its name is taken twice, so that a one-file change does not analyse every file again.
 */
export class ScopeIndex {
  readonly #typing: Typing;
  readonly #namesakes = new Map<string, Set<Method>>();
  readonly #claimants = new Map<string, Method[]>();
  readonly #descendants = new Map<ts.Node, ts.ClassLikeDeclaration[]>();
  readonly #ancestors = new Map<ts.Node, ts.ClassLikeDeclaration[]>();

  constructor(typing: Typing) {
    this.#typing = typing;
    const { ts, program } = typing;
    for (const file of program.getSourceFiles()) {
      const { decorators, subclasses } = outlineOf(ts, file);
      for (const { parent } of decorators) {
        if (!isMethodWithBody(ts, parent)) continue;
        const scope = defaultScopeOf(ts, parent);
        if (scope !== undefined) this.#namesakes.set(scope, (this.#namesakes.get(scope) ?? new Set()).add(parent));
      }
      for (const subclass of subclasses) {
        for (const ancestor of this.#ancestorsOf(subclass)) {
          if (!this.#descendants.get(ancestor)?.push(subclass)) this.#descendants.set(ancestor, [subclass]);
        }
      }
    }
  }

  /** False when no other method or class can have a bearing on this default scope. */
  isContested(scope: string): boolean {
    const [method, namesake] = this.#namesakes.get(scope) ?? [];
    return namesake !== undefined || (method !== undefined && this.runnersOf(method).length > 1);
  }

  /** Another method with the same default scope. */
  rivalOf(method: Method, scope: string): Method | undefined {
    const namesakes = this.#namesakes.get(scope);
    if (!namesakes || namesakes.size < 2) return undefined;
    const claimants = this.#claimants.get(scope) ?? [...namesakes].filter((one) => this.#usesDefaultScope(one));
    this.#claimants.set(scope, claimants);
    return claimants.find((claimant) => claimant !== method);
  }

  /** The concrete classes that run this very method. */
  runnersOf(method: Method): ts.ClassLikeDeclaration[] {
    const { ts } = this.#typing;
    const heirs = this.#descendants.get(method.parent) ?? [];
    // A static method that never looks at `this` does the same whichever class it is called on.
    const isThis = ({ kind }: ts.Node) => kind === ts.SyntaxKind.ThisKeyword;
    if (heirs.length === 0 || (this.#isStatic(method) && !contains(method.body, isThis))) return [method.parent];
    return [method.parent, ...heirs.filter((heir) => !this.#replaces(heir, method))].filter(
      (runner) => !hasModifier(ts, runner, ts.ModifierFlags.Abstract),
    );
  }

  /** Whether `heir`, or a class on the way up to the method, overrides it without calling it. */
  #replaces(heir: ts.ClassLikeDeclaration, method: Method): boolean {
    const { ts } = this.#typing;
    const { name } = method;
    if (ts.isPrivateIdentifier(name) || ts.isComputedPropertyName(name)) return false;
    const isSuperCall = (node: ts.Node) =>
      ts.isPropertyAccessExpression(node) &&
      node.expression.kind === ts.SyntaxKind.SuperKeyword &&
      node.name.text === name.text;
    const isOverride = (member: ts.ClassElement) =>
      member.name &&
      "text" in member.name &&
      member.name.text === name.text &&
      this.#isStatic(member) === this.#isStatic(method);
    const line = [heir, ...this.#ancestorsOf(heir)];
    return line
      .slice(0, line.indexOf(method.parent))
      .some((between) => between.members.some(isOverride) && !contains(between, isSuperCall));
  }

  /** Nearest first. */
  #ancestorsOf(subclass: ts.ClassLikeDeclaration): ts.ClassLikeDeclaration[] {
    const { ts } = this.#typing;
    let ancestors = this.#ancestors.get(subclass);
    if (ancestors) return ancestors;
    this.#ancestors.set(subclass, []);
    const parents = this.#basesOf(subclass)
      .flatMap((base) => base?.declarations?.filter(ts.isClassLike) ?? [])
      .filter((parent) => !parent.getSourceFile().isDeclarationFile);
    ancestors = [...new Set(parents.flatMap((parent) => [parent, ...this.#ancestorsOf(parent)]))];
    this.#ancestors.set(subclass, ancestors);
    return ancestors;
  }

  /** A mixin's base is an intersection, which lists the mixin before what it extends. */
  #basesOf(subclass: ts.ClassLikeDeclaration): (ts.Symbol | undefined)[] {
    const { ts, checker } = this.#typing;
    const written = subclass.heritageClauses?.find(({ token }) => token === ts.SyntaxKind.ExtendsKeyword)?.types[0];
    // Most name a class outright, which spares every edit the types of all subclasses.
    const named = written && isName(ts, written.expression) && resolveSymbol(this.#typing, written.expression);
    if (named && named.flags & ts.SymbolFlags.Class) return [named];
    const symbol = checker.getTypeAtLocation(subclass).getSymbol();
    const bases = (symbol && checker.getDeclaredTypeOfSymbol(symbol).getBaseTypes()) ?? [];
    return bases.flatMap((base) => (base.isIntersection() ? base.types : [base])).map((base) => base.getSymbol());
  }

  #usesDefaultScope(method: Method): boolean {
    // Its faults are reported when its own file is analysed.
    const context = new AnalysisContext(this.#typing, method.getSourceFile());
    return decoratorsOf(context.ts, method).some((decorator) => {
      const annotation = annotationOf(context, decorator);
      if (annotation?.name !== "Idempotent" && annotation?.name !== "Deduplicated") return false;
      const { attributes, isPartial } = readAttributes(context, annotation);
      return !attributes.scope && !isPartial;
    });
  }

  #isStatic(member: ts.ClassElement): boolean {
    return hasModifier(this.#typing.ts, member, this.#typing.ts.ModifierFlags.Static);
  }
}
