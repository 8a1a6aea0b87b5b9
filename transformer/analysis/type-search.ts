import type ts from "typescript";
import { platformName, type Typing } from "../compiler.js";

/** A type within another, and the way to it: `.name`, `[]` or "". */
export type Part = readonly [step: string, type: ts.Type];

/** Judges one type: what is wrong with it, as a noun phrase, or else the parts to judge next. */
export type Rule = (typing: Typing, type: ts.Type) => string | readonly Part[];

interface Offence {
  readonly path: string;
  readonly what: string;
}

/** A generic type can unfold for ever. What lies past these bounds is left to the run-time check. */
const MAX_DEPTH = 24;
const MAX_TYPES = 5000;

const cleared = new WeakMap<ts.Type, Set<Rule>>();

/** The offence against `rule` that is nearest the top of any of `roots`. */
export function findOffence(typing: Typing, rule: Rule, ...roots: ts.Type[]): Offence | undefined {
  const seen = new Set(roots);
  const queue = [...seen].map((type) => ({ type, path: "", depth: 0 }));
  for (const { type, path, depth } of queue) {
    if (cleared.get(type)?.has(rule)) continue;
    if (depth > MAX_DEPTH || seen.size > MAX_TYPES) return undefined;
    const verdict = type.isUnion() ? type.types.map(whole) : rule(typing, type);
    if (typeof verdict === "string") return { path, what: verdict };
    for (const [step, part] of verdict) {
      if (!seen.has(part)) queue.push({ type: part, path: path + step, depth: depth + 1 });
      seen.add(part);
    }
  }
  for (const type of seen) cleared.set(type, (cleared.get(type) ?? new Set()).add(rule));
  return undefined;
}

export function whole(type: ts.Type): Part {
  return ["", type];
}

const BYTES = /^(Buffer|ArrayBuffer|DataView|(Big)?(Int|Uint|Float)\d+(Clamped)?Array)$/;

/** The parts of a `Date`, `Map`, `Set` or byte array. Undefined for any other type. */
export function partsOfBuiltIn(typing: Typing, type: ts.Type): Part[] | undefined {
  const name = platformName(typing, type.getSymbol()) ?? "";
  if (name === "Date" || BYTES.test(name)) return [];
  if (!/^(Readonly)?(Map|Set)$/.test(name)) return undefined;
  const contents = typing.checker.getTypeArguments(type as ts.TypeReference);
  return contents.slice(0, name.endsWith("Map") ? 2 : 1).map((content) => ["[]", content]);
}

/** The elements of an array or tuple. Undefined for any other type. */
export function elementsOf({ ts, checker }: Typing, type: ts.Type): Part[] | undefined {
  if (checker.isTupleType(type)) {
    const { elementFlags } = (type as ts.TupleTypeReference).target;
    const elements = checker.getTypeArguments(type as ts.TypeReference).slice(0, elementFlags.length);
    return elements.map((element, index) => {
      const isOptional = (elementFlags[index] ?? 0) & ts.ElementFlags.Optional;
      return [`[${index}]`, isOptional ? checker.getNonNullableType(element) : element];
    });
  }
  const element = type.getNumberIndexType();
  return element && !isClass(ts, type) && checker.isArrayLikeType(type) ? [["[]", element]] : undefined;
}

/** The types of `properties`, and of whatever else `type` may hold under an index signature. */
export function fieldsOf({ checker }: Typing, type: ts.Type, properties: readonly ts.Symbol[]): Part[] {
  return [
    ...properties.map((property): Part => [`.${property.name}`, checker.getTypeOfSymbol(property)]),
    ...checker.getIndexInfosOfType(type).map((index): Part => ["[]", index.type]),
  ];
}

/** An intersection's parts. Beside a primitive or a built-in, the others are a brand, which no value really has. */
export function partsOfIntersection(typing: Typing, { types }: ts.IntersectionType): Part[] {
  const { Object: ObjectType, NonPrimitive, TypeVariable } = typing.ts.TypeFlags;
  const real = types.find(
    (type) => !(type.flags & (ObjectType | NonPrimitive | TypeVariable)) || partsOfBuiltIn(typing, type),
  );
  return (real ? [real] : types).map(whole);
}

export function isClass(ts: Typing["ts"], type: ts.Type): boolean {
  return ((type.getSymbol()?.flags ?? 0) & ts.SymbolFlags.Class) !== 0;
}

export function isFunction(typing: Typing, type: ts.Type): boolean {
  const hasSignature = type.getCallSignatures().length > 0 || type.getConstructSignatures().length > 0;
  return hasSignature || platformName(typing, type.getSymbol()) === "Function";
}

/** Goes by the declaration, which a mapped type such as `Readonly<T>` keeps. */
export function roleOf({ ts }: Typing, property: ts.Symbol): "#private field" | "method" | "accessor" | "field" {
  const declaration = property.declarations?.[0];
  if (!declaration) return "field";
  const name = ts.getNameOfDeclaration(declaration);
  if (name && ts.isPrivateIdentifier(name)) return "#private field";
  if (ts.isMethodDeclaration(declaration) || ts.isMethodSignature(declaration)) return "method";
  const isAccessor = ts.isAccessor(declaration) || ts.isAutoAccessorPropertyDeclaration(declaration);
  return isAccessor && ts.isClassLike(declaration.parent) ? "accessor" : "field";
}

export function isSymbolKeyed({ escapedName }: ts.Symbol): boolean {
  return String(escapedName).startsWith("__@");
}
