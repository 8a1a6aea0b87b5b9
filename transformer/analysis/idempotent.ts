import { COMPLETION_MODES } from "../../runtime/plan/constants.js";
import { parseDuration } from "../../runtime/plan/duration.js";
import type { CompletionMode, IdempotentPlan, Timing } from "../../runtime/plan/plan.js";
import { Code } from "../codes.js";
import { type CompiledKey, compileKey } from "../key/compile.js";
import { bindingsOf } from "../parameters.js";
import { quoteValue, suggest } from "../wording.js";
import type { Method } from "./annotations.js";
import type { Written } from "./attributes.js";
import type { AnalysisContext } from "./context.js";
import { spanInLiteral } from "./literal-span.js";
import { readName, requireRegistered } from "./names.js";
import { checkCodec, type Result } from "./result.js";

const NOT_FOR_ENDPOINTS = {
  key: "the request brings its own in the Idempotency-Key header, and a second would give one call two identities",
  codec: "the response is stored by the built-in StoredResponseCodec",
  completion: "the record completes after the response is captured, outside any method's transaction",
};

export function planIdempotent(
  context: AnalysisContext,
  written: Written,
  scope: string,
  result: Result | undefined,
): IdempotentPlan {
  const timing = readTiming(context, written);
  return { scope, ...timing, completion: readCompletion(context, written), codec: readCodec(context, written, result) };
}

export function planEndpoint(context: AnalysisContext, written: Written, scope: string): Timing & { scope: string } {
  for (const [name, reason] of Object.entries(NOT_FOR_ENDPOINTS)) {
    const attribute = written.attributes[name as keyof typeof NOT_FOR_ENDPOINTS];
    const message = `An HTTP endpoint takes no '${name}': ${reason}. Remove it.`;
    if (attribute) context.report(Code.NotForEndpoints, attribute.nameNode, message);
  }
  return { scope, ...readTiming(context, written) };
}

export function readKey(context: AnalysisContext, method: Method, written: Written): CompiledKey | undefined {
  const { key } = written.attributes;
  if (!key && !written.isPartial) {
    const example = `key: "#${bindingsOf(context.ts, method)[0]?.text ?? "id"}"`;
    const message = `@Idempotent needs a 'key' to tell one call from another. Build one from the parameters, as in ${example}.`;
    context.report(Code.MissingKey, written.callee, message);
  }
  if (key?.value === undefined) return undefined;
  const compiled = compileKey(context, method, key.value);
  if (!("faults" in compiled)) return compiled;
  for (const { code, span, message } of compiled.faults) {
    context.report(code, spanInLiteral(context, key.valueNode, span), message);
  }
  return undefined;
}

function readTiming(context: AnalysisContext, { attributes }: Written): Timing {
  const read = (name: keyof Timing) => {
    const attribute = attributes[name];
    if (attribute?.value === undefined) return undefined;
    const duration = parseDuration(attribute.value, { allowZero: name === "waitTimeout" });
    if ("ms" in duration) return duration.ms;
    const message = `The ${name} ${quoteValue(attribute.value)} ${duration.fault}`;
    return context.report(Code.BadDuration, attribute.valueNode, message.endsWith("?") ? message : `${message}.`);
  };
  return { ttl: read("ttl"), lease: read("lease"), waitTimeout: read("waitTimeout") };
}

function readCompletion(context: AnalysisContext, { attributes: { completion } }: Written): CompletionMode | undefined {
  if (completion?.value === undefined) return undefined;
  const mode = COMPLETION_MODES.find((known) => known === completion.value);
  if (mode) return mode;
  const message = `${quoteValue(completion.value)} is not a completion mode. ${suggest(completion.value, COMPLETION_MODES, "The modes are")}`;
  return context.report(Code.UnknownCompletion, completion.valueNode, message);
}

function readCodec(context: AnalysisContext, written: Written, result: Result | undefined): string | undefined {
  const { codec } = written.attributes;
  if (!codec) {
    if (!result || result.isVoid || written.isPartial) return undefined;
    const cause = `Duplicates get this method's result, ${context.checker.typeToString(result.type)}, so it needs a 'codec'.`;
    return context.report(
      Code.MissingCodec,
      written.callee,
      `${cause} Add codec: "json", "structured" or one of your own.`,
    );
  }
  // A method that only throws, for now, may be declared either way.
  if (result?.isVoid && !(result.type.flags & context.ts.TypeFlags.Never)) {
    const message = "A Promise<void> method has no result to store. Remove 'codec', or return a value.";
    return context.report(Code.NeedlessCodec, codec.nameNode, message);
  }
  const name = readName(context, written, "codec");
  if (name === undefined) return undefined;
  requireRegistered(context, written, "codecs", name, codec.valueNode);
  if (result) checkCodec(context, written, name, result, codec.valueNode);
  return name;
}
