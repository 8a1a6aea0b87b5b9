import type ts from "typescript";
import { alternativesOf, hasModifier, platformName, type Typing } from "../compiler.js";
import { anyValue, either, kindOf, type Value, valueOfType } from "./value.js";

/**
 * A member that only some alternatives have may be undefined. One that none has gives undefined.
 * `name` is a member's name, or the type of an index that is not known until run time.
 */
export function memberOf(
  typing: Typing,
  receiver: Value,
  name: string | ts.IndexKind,
  seesPrivate: boolean,
): Value | undefined {
  const members = receiver.types.map((type) => memberOfType(typing, type, name, seesPrivate));
  const found = members.filter((member) => member !== undefined);
  if (found.length === 0) return undefined;
  return found.length < members.length ? { ...either(found), isNullable: true } : either(found);
}

export function memberNames(typing: Typing, receiver: Value, seesPrivate: boolean): string[] {
  const properties = receiver.types.flatMap((type) => typing.checker.getApparentType(type).getProperties());
  const usable = properties.filter(
    (property) => !/^(#|__[@#])/.test(property.name) && isUsable(typing, property, seesPrivate),
  );
  return [...new Set(usable.map(({ name }) => name))];
}

export function declaredNames({ ts }: Typing, receiver: Value, name: string): ts.Node[] {
  return receiver.types.flatMap((type) => ts.getNameOfDeclaration(type.getProperty(name)?.valueDeclaration) ?? []);
}

function memberOfType(
  typing: Typing,
  type: ts.Type,
  name: string | ts.IndexKind,
  seesPrivate: boolean,
): Value | undefined {
  const { ts, checker } = typing;
  if (kindOf(typing, type) === "any") return anyValue(typing);
  const apparent = checker.getApparentType(type);
  const property = typeof name === "string" ? checker.getPropertyOfType(apparent, name) : undefined;
  if (property) {
    if (!isUsable(typing, property, seesPrivate)) return undefined;
    return valueOfType(typing, checker.getTypeOfSymbol(property), (property.flags & ts.SymbolFlags.Optional) !== 0);
  }
  if (typeof name === "string" && isFixedTuple(typing, type)) return undefined;
  const isNumeric = typeof name === "string" ? /^\d+$/.test(name) : name === ts.IndexKind.Number;
  const indexed = (isNumeric ? apparent.getNumberIndexType() : undefined) ?? apparent.getStringIndexType();
  return indexed && valueOfType(typing, indexed);
}

function isUsable(typing: Typing, { valueDeclaration }: ts.Symbol, seesPrivate: boolean): boolean {
  const { ts, checker } = typing;
  if (!valueDeclaration) return true;
  // Object's own toString() is "[object Object]" for every call, which would give them all one key.
  const owner = ts.isInterfaceDeclaration(valueDeclaration.parent) ? valueDeclaration.parent.name : undefined;
  if (owner?.text === "Object" && platformName(typing, checker.getSymbolAtLocation(owner))) return false;
  return seesPrivate || !hasModifier(ts, valueDeclaration, ts.ModifierFlags.NonPublicAccessibilityModifier);
}

function isFixedTuple({ ts, checker }: Typing, type: ts.Type): boolean {
  return (
    checker.isTupleType(type) && !((type as ts.TupleTypeReference).target.combinedFlags & ts.ElementFlags.Variable)
  );
}

/** What calling `callee` gives, by the first overload that takes the arguments. Undefined if none does. */
export function resultOfCall(typing: Typing, callee: ts.Type, given: readonly Value[]): Value | undefined {
  if (kindOf(typing, callee) === "any") return anyValue(typing);
  const signature = callee.getCallSignatures().find((overload) => accepts(typing, overload, given));
  if (!signature) return undefined;
  const result = signature.getReturnType();
  const isInferred = alternativesOf(result).some((type) => signature.typeParameters?.includes(type));
  return isInferred ? anyValue(typing) : valueOfType(typing, result);
}

function accepts(typing: Typing, signature: ts.Signature, given: readonly Value[]): boolean {
  const { ts, checker } = typing;
  const declared = signature.parameters.map(
    ({ valueDeclaration }) => valueDeclaration as ts.ParameterDeclaration | undefined,
  );
  const required = declared.filter(
    (one) => one && ts.isParameter(one) && !one.dotDotDotToken && !checker.isOptionalParameter(one),
  );
  if (given.length < required.length || (given.length > declared.length && !declared.at(-1)?.dotDotDotToken)) {
    return false;
  }
  return given.every((value, position) => {
    const parameter = signature.getTypeParameterAtPosition(position);
    const wanted = checker.getBaseConstraintOfType(parameter) ?? parameter;
    if (wanted.flags & ts.TypeFlags.TypeParameter) return true;
    const missing = [checker.getNullType(), checker.getUndefinedType()];
    const fits = (type: ts.Type) => checker.isTypeAssignableTo(type, wanted);
    return value.types.every(fits) && (!value.isNullable || missing.some(fits));
  });
}
