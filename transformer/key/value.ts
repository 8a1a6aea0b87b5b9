import type ts from "typescript";
import { alternativesOf, platformName, type Typing } from "../compiler.js";

export type Kind = "string" | "number" | "bigint" | "boolean" | "date" | "any" | "other";

/** What a part of a key may be at run time. */
export interface Value {
  /** Its alternatives, apart from null and undefined. */
  readonly types: readonly ts.Type[];
  readonly isNullable: boolean;
  /** Undefined whenever an earlier `?.` cut the chain short, which the later steps of that chain never see. */
  readonly isCutShort?: boolean;
}

export function valueOfType(typing: Typing, type: ts.Type, isOptional = false): Value {
  const { TypeFlags } = typing.ts;
  const alternatives = alternativesOf(type).flatMap((alternative) =>
    alternativesOf(typing.checker.getBaseConstraintOfType(alternative) ?? alternative),
  );
  const types = alternatives.filter(({ flags }) => !(flags & (TypeFlags.Null | TypeFlags.VoidLike)));
  return { types, isNullable: isOptional || types.length < alternatives.length };
}

/** Passes every check, so it also stands in for a part that has been reported. */
export function anyValue({ checker }: Typing): Value {
  return { types: [checker.getAnyType()], isNullable: false };
}

export function either(values: readonly Value[]): Value {
  return { types: [...new Set(values.flatMap(({ types }) => types))], isNullable: values.some(mayBeMissing) };
}

export function mayBeMissing(value: Value): boolean {
  return value.isNullable || value.isCutShort === true;
}

export function kindOf(typing: Typing, type: ts.Type): Kind {
  const { TypeFlags } = typing.ts;
  if (type.isIntersection()) {
    // A branded primitive is that primitive.
    return type.types.map((part) => kindOf(typing, part)).find((kind) => kind !== "other") ?? "other";
  }
  if (type.flags & TypeFlags.Any) return "any";
  if (type.flags & TypeFlags.StringLike) return "string";
  if (type.flags & TypeFlags.NumberLike) return "number";
  if (type.flags & TypeFlags.BigIntLike) return "bigint";
  if (type.flags & TypeFlags.BooleanLike) return "boolean";
  return platformName(typing, type.getSymbol()) === "Date" ? "date" : "other";
}

export function describe({ checker }: Typing, { types }: Pick<Value, "types">): string {
  const names = types.map((type) => checker.typeToString(checker.getBaseTypeOfLiteralType(type)));
  return [...new Set(names)].join(" | ") || "null";
}
