import type ts from "typescript";
import { BUILT_IN_CODECS } from "../../runtime/plan/constants.js";
import { Code } from "../codes.js";
import { alternativesOf, hasModifier, platformName, typeOfProperty } from "../compiler.js";
import { quote, quoteValue } from "../wording.js";
import type { Annotation, Method } from "./annotations.js";
import type { AnalysisContext } from "./context.js";
import { registeredType } from "./names.js";
import { CODEC_RULES, NO_CONNECTION } from "./type-rules.js";
import { findOffence } from "./type-search.js";

/** What a method's promise resolves to. */
export interface Result {
  readonly type: ts.Type;
  /** That, and what each overload promises. */
  readonly promised: readonly ts.Type[];
  readonly isVoid: boolean;
  /** Where to report a fault in it. */
  readonly place: ts.Node;
}

/** Undefined when the method gives no promise, which is reported. */
export function readResult(context: AnalysisContext, method: Method, annotation: Annotation): Result | undefined {
  const { ts, checker } = context;
  if (method.asteriskToken) return undefined;
  const place = method.type ?? method.name;
  const returned = checker.getSignatureFromDeclaration(method)?.getReturnType() ?? checker.getAnyType();
  // The wrapper returns a native promise, so a subclass's own members would be missing.
  const isPromise = (type: ts.Type) => /^Promise(Like)?$/.test(platformName(context, type.getSymbol()) ?? "");
  if (!hasModifier(ts, method, ts.ModifierFlags.Async) && !alternativesOf(returned).every(isPromise)) {
    const cause = `@${annotation.name} needs a method that returns a Promise, but this one returns ${checker.typeToString(returned)}.`;
    return context.report(Code.NotAPromise, place, `${cause} Make it async.`);
  }
  const type = checker.getAwaitedType(returned) ?? checker.getAnyType();
  const isVoid = alternativesOf(type).every(({ flags }) => flags & (ts.TypeFlags.VoidLike | ts.TypeFlags.Never));
  const overloads = checker
    .getTypeAtLocation(method)
    .getCallSignatures()
    .filter(({ declaration }) => declaration !== method);
  const promised = [type, ...overloads.flatMap((overload) => checker.getAwaitedType(overload.getReturnType()) ?? [])];
  return { type, promised, isVoid, place };
}

/** Refuses a codec that would not give a duplicate what the first caller got. */
export function checkCodec(
  context: AnalysisContext,
  annotation: Annotation,
  codec: string,
  result: Result,
  place: ts.Node,
) {
  const builtIn = BUILT_IN_CODECS.find((name) => name === codec);
  if (!builtIn) {
    checkRegisteredCodec(context, annotation, codec, result, place);
    return;
  }
  const offence = findOffence(context, CODEC_RULES[builtIn], ...result.promised);
  if (!offence) return;
  const fix = findOffence(context, CODEC_RULES.structured, ...result.promised)
    ? "Return plain data, or register a codec of your own."
    : 'Use the codec "structured", which keeps it.';
  const cause = `The codec "${builtIn}" would not give back ${quote(`result${offence.path}`)}, ${offence.what}.`;
  context.report(Code.UnfaithfulCodec, place, `${cause} ${fix}`);
}

function checkRegisteredCodec(
  context: AnalysisContext,
  annotation: Annotation,
  name: string,
  { type }: Result,
  place: ts.Node,
) {
  const { ts, checker } = context;
  const codec = registeredType(context, annotation, "codecs", name);
  const signatureOf = (method: string) => codec && typeOfProperty(context, codec, method)?.getCallSignatures()[0];
  const encoded = signatureOf("encode")?.getTypeParameterAtPosition(0);
  const decoded = signatureOf("decode")?.getReturnType();
  if (!encoded || !decoded) return;
  const isOpen = ({ flags }: ts.Type) => flags & (ts.TypeFlags.Unknown | ts.TypeFlags.InstantiableNonPrimitive);
  const fits = (from: ts.Type, to: ts.Type) => isOpen(from) || isOpen(to) || checker.isTypeAssignableTo(from, to);
  if (fits(type, encoded) && fits(decoded, type)) return;
  const [own, wanted] = [fits(type, encoded) ? decoded : encoded, type].map((one) => checker.typeToString(one));
  const cause = `The codec ${quoteValue(name)} is for ${own}, but the method's result is ${wanted}.`;
  context.report(Code.CodecForAnotherType, place, `${cause} Use a PayloadCodec<${wanted}>.`);
}

export function checkNoConnection(context: AnalysisContext, { promised, place }: Result): void {
  const offence = findOffence(context, NO_CONNECTION, ...promised);
  if (!offence) return;
  const cause = `${quote(`result${offence.path}`)} is ${offence.what}, which is closed once the transaction ends.`;
  context.report(Code.EscapingConnection, place, `${cause} Finish the work in the method, and return data.`);
}
