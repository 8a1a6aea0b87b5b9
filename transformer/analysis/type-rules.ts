import type ts from "typescript";
import type { BuiltInCodecName } from "../../runtime/plan/plan.js";
import { alternativesOf, fileNameOf, platformName, type Typing } from "../compiler.js";
import { quote } from "../wording.js";
import {
  elementsOf,
  fieldsOf,
  isClass,
  isFunction,
  isSymbolKeyed,
  type Part,
  partsOfBuiltIn,
  partsOfIntersection,
  type Rule,
  roleOf,
  whole,
} from "./type-search.js";

/** What no stored or hashed value can be. `any`, `unknown` and generics pass, and are left to the run-time check. */
function dataRule(judgeObject: Rule, allowsBigint = true): Rule {
  return (typing, type) => {
    const { TypeFlags } = typing.ts;
    if (type.isIntersection()) return partsOfIntersection(typing, type);
    if (type.flags & TypeFlags.ESSymbolLike) return "a symbol";
    if (type.flags & TypeFlags.BigIntLike) return allowsBigint ? [] : "a bigint";
    if (!(type.flags & TypeFlags.Object)) return [];
    return isFunction(typing, type) ? "a function" : judgeObject(typing, type);
  };
}

function instanceOf({ checker }: Typing, type: ts.Type): string {
  return `an instance of ${type.getSymbol()?.name ?? checker.typeToString(type)}`;
}

function isError(typing: Typing, type: ts.Type): boolean {
  return platformName(typing, type.getProperty("stack")) !== undefined;
}

/** A codec gives back a plain object, so it must be one that its fields describe in full. */
function plainFields(typing: Typing, type: ts.Type): string | Part[] {
  const properties = type.getProperties();
  if (isError(typing, type)) return instanceOf(typing, type);
  const lost = properties.find((property) => roleOf(typing, property) !== "field");
  if (!lost)
    return fieldsOf(
      typing,
      type,
      properties.filter((property) => !isSymbolKeyed(property)),
    );
  if (platformName(typing, type.getSymbol())) return instanceOf(typing, type);
  const member = `the ${roleOf(typing, lost)} ${quote(typing.checker.symbolToString(lost))}`;
  return `${isClass(typing.ts, type) ? instanceOf(typing, type) : "an object"} with ${member}`;
}

export const CODEC_RULES: Record<BuiltInCodecName, Rule> = {
  json: dataRule((typing, type) => {
    const elements = elementsOf(typing, type);
    const isUndefined = ({ flags }: ts.Type) => flags & typing.ts.TypeFlags.VoidLike;
    if (elements?.some(([, element]) => alternativesOf(element).some(isUndefined)))
      return "an array with undefined in it";
    return elements ?? plainFields(typing, type);
  }, false),
  structured: dataRule(
    (typing, type) => partsOfBuiltIn(typing, type) ?? elementsOf(typing, type) ?? plainFields(typing, type),
  ),
};

/** The arguments of a `@Deduplicated` method are hashed, so all of their content must be visible. */
export const CANONICAL_FORM: Rule = dataRule((typing, type) => {
  const name = platformName(typing, type.getSymbol()) ?? "";
  if (/^(RegExp|URL|URLSearchParams)$/.test(name)) return [];
  const contents = partsOfBuiltIn(typing, type) ?? elementsOf(typing, type);
  if (contents) return contents;

  const properties = type.getProperties();
  const methods = properties.filter((property) => roleOf(typing, property) === "method");
  const hasMethod = (pattern: RegExp) => methods.some((method) => pattern.test(method.name));
  const hasPlatformMethod = (pattern: RegExp) =>
    methods.some((method) => pattern.test(platformName(typing, method) ?? ""));
  if (hasMethod(/^then$/)) return "a promise";
  if (hasPlatformMethod(/^next$/)) return "an iterator";
  if (hasPlatformMethod(/^(pipe|pipeTo|getWriter|cork)$/) || hasMethod(/^__@asyncIterator@/)) return "a stream";
  const isOpaque = /^(Weak(Map|Set|Ref)|Blob|File)$/.test(name) || isError(typing, type);
  if (isOpaque) return type.getProperty("toJSON") ? [] : instanceOf(typing, type);
  if (properties.some((property) => roleOf(typing, property) === "#private field")) {
    return type.getProperty("toJSON") ? [] : `${instanceOf(typing, type)}, which has #private fields and no toJSON()`;
  }
  const fields = properties.filter((property) => roleOf(typing, property) === "field" && !isSymbolKeyed(property));
  return fieldsOf(typing, type, fields);
});

const CONNECTION_FILES = new Map([
  ["Kysely", /\/kysely[^/]*\/dist\//],
  ["Transaction", /\/kysely[^/]*\/dist\//],
  ["PoolClient", /\/@types\/pg\//],
  ["ResourceContext", /\/dist\/(adapters\/postgres\/managed-types\.d\.ts|index\.d\.mts)$/],
]);

/** Looks in arrays and plain objects. A class may hold the pool's Kysely for good reason, so it is not searched. */
export const NO_CONNECTION: Rule = (typing, type) => {
  if (type.isIntersection()) return type.types.map(whole);
  if (!(type.flags & typing.ts.TypeFlags.Object)) return [];
  const symbol = type.getSymbol();
  if (symbol && CONNECTION_FILES.get(symbol.name)?.test(fileNameOf(symbol))) return `a ${symbol.name}`;
  const contents = partsOfBuiltIn(typing, type) ?? elementsOf(typing, type);
  if (contents) return contents;
  if (isClass(typing.ts, type)) return [];
  return fieldsOf(
    typing,
    type,
    type.getProperties().filter((property) => roleOf(typing, property) === "field"),
  );
};
