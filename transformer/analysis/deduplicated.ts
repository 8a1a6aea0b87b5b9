import type ts from "typescript";
import type { DeduplicatedPlan } from "../../runtime/plan/plan.js";
import { Code } from "../codes.js";
import { resolveSymbol, typeOfProperty } from "../compiler.js";
import { kindOf, valueOfType } from "../key/value.js";
import { realParameters } from "../parameters.js";
import { quote } from "../wording.js";
import { type Annotation, brandingOf, type Method } from "./annotations.js";
import type { Written } from "./attributes.js";
import type { AnalysisContext } from "./context.js";
import { readPolicy, registeredType } from "./names.js";
import { checkCodec, type Result } from "./result.js";
import { CANONICAL_FORM } from "./type-rules.js";
import { findOffence } from "./type-search.js";

export function planDeduplicated(
  context: AnalysisContext,
  method: Method,
  written: Written,
  { scope, result, keyMarks }: { scope: string; result: Result | undefined; keyMarks: readonly Annotation[] },
): DeduplicatedPlan {
  const parameters = realParameters(context.ts, method);
  const keys = parameters.filter(
    (parameter) =>
      keyMarks.some(({ decorator }) => decorator.parent === parameter) || isKeyType(context, parameter.type),
  );
  const [key, ...others] = keys;
  if (key) checkKeyParameter(context, key);
  else {
    const fix = "Mark one string parameter with @IdempotencyKey, or give it the type IdempotencyKey.";
    context.report(Code.KeyParameterCount, written.callee, `@Deduplicated needs a key. ${fix}`);
  }
  for (const other of others) {
    const message = `A call has one key, and ${nameOf(key ?? other)} is already it. Make ${nameOf(other)} a plain string.`;
    context.report(Code.KeyParameterCount, other.name, message);
  }
  for (const parameter of parameters) if (!keys.includes(parameter)) checkCanonicalForm(context, parameter);

  const policy = readPolicy(context, written, "deduplication");
  const codec = result?.isVoid === false ? codecOfPolicy(context, written, policy) : undefined;
  if (result && codec) checkCodec(context, written, codec, result, result.place);
  return { scope, policy, keyIndex: key ? parameters.indexOf(key) : 0, returnsVoid: result?.isVoid || undefined };
}

/** An alias of `string` leaves no trace in the checker's types, so this follows what is written. */
function isKeyType(context: AnalysisContext, node: ts.TypeNode | undefined, outer: ts.Symbol[] = []): boolean {
  const { ts } = context;
  if (!node) return false;
  if (ts.isParenthesizedTypeNode(node)) return isKeyType(context, node.type, outer);
  if (ts.isUnionTypeNode(node) || ts.isIntersectionTypeNode(node)) {
    return node.types.some((part) => isKeyType(context, part, outer));
  }
  const name = ts.isTypeReferenceNode(node) ? node.typeName : ts.isImportTypeNode(node) ? node.qualifier : undefined;
  const symbol = name && resolveSymbol(context, name);
  const alias = symbol?.declarations?.find(ts.isTypeAliasDeclaration);
  if (!symbol || !alias || outer.includes(symbol)) return false;
  return brandingOf(context, symbol)?.name === "IdempotencyKey" || isKeyType(context, alias.type, [...outer, symbol]);
}

function checkKeyParameter(context: AnalysisContext, key: ts.ParameterDeclaration): void {
  const type = context.checker.getTypeAtLocation(key);
  const { types, isNullable } = valueOfType(context, type);
  if (key.questionToken || key.initializer) {
    const message = `The key ${nameOf(key)} must come from the caller. Make it required, with no default.`;
    context.report(Code.KeyParameterType, key.name, message);
  } else if (key.dotDotDotToken || isNullable || !types.every((one) => /^(string|any)$/.test(kindOf(context, one)))) {
    const message = `The key ${nameOf(key)} has type ${context.checker.typeToString(type)}. Make it a string.`;
    context.report(Code.KeyParameterType, key.name, message);
  }
}

function checkCanonicalForm(context: AnalysisContext, parameter: ts.ParameterDeclaration): void {
  const offence = findOffence(context, CANONICAL_FORM, context.checker.getTypeAtLocation(parameter));
  if (!offence) return;
  const name = context.ts.isIdentifier(parameter.name) ? parameter.name.text : "{...}";
  const cause = `${quote(name + offence.path)} is ${offence.what}, so a duplicate's arguments cannot be compared with the first call's.`;
  context.report(Code.NoCanonicalForm, parameter.name, `${cause} Pass plain data, and keep the rest on the object.`);
}

/** Known only under `Register`, and only where the policy leaves its codec out or has it as a literal type. */
function codecOfPolicy(context: AnalysisContext, annotation: Annotation, name: string): string | undefined {
  const policy = registeredType(context, annotation, "deduplication", name);
  if (!policy || !(policy.flags & context.ts.TypeFlags.Object)) return undefined;
  const codec = typeOfProperty(context, policy, "codec");
  if (!codec) return "structured";
  return codec.isStringLiteral() ? codec.value : undefined;
}

function nameOf(parameter: ts.ParameterDeclaration): string {
  return quote(parameter.name.getText());
}
