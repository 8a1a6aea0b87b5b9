import type ts from "typescript";
import { PLAN_FORMAT } from "../../runtime/plan/constants.js";
import type { EndpointPlan, MethodPlan } from "../../runtime/plan/plan.js";
import { Code } from "../codes.js";
import type { CompiledKey } from "../key/compile.js";
import { type Annotation, type AnnotationName, decoratorsOf, type Method, nestRouteOf } from "./annotations.js";
import { readAttributes, type Written } from "./attributes.js";
import { checkBody } from "./body.js";
import type { AnalysisContext } from "./context.js";
import { planDeduplicated } from "./deduplicated.js";
import { planEndpoint, planIdempotent, readKey } from "./idempotent.js";
import { displayNameOf } from "./method-name.js";
import { readPolicy } from "./names.js";
import { checkNoConnection, readResult } from "./result.js";
import { readScope, type Scope, type Surroundings } from "./scope.js";

/** A method whose annotations are sound. */
export interface AnnotatedMethod {
  readonly node: Method;
  /** `<class name>.<method name>`. */
  readonly name: string;
  /** Of the method's name, counted from 1. */
  readonly position: { readonly line: number; readonly column: number };
  /** Those on the method and those on its parameters. */
  readonly annotations: readonly Annotation[];
  /** Absent on a method that only has a transaction. */
  readonly scope?: Scope;
  /** Absent on an endpoint with `@Idempotent` alone, whose body needs no wrapper. */
  readonly plan?: MethodPlan;
  readonly endpoint?: EndpointPlan;
  readonly key?: CompiledKey;
  /** The parameters that the body may assign to. */
  readonly reassigned: readonly string[];
}

type Stack = Partial<Record<AnnotationName, Written>>;

/** Reports every fault of the method. Its result is of use only if there was none. */
export function analyzeMethod(
  context: AnalysisContext,
  node: Method,
  annotations: readonly Annotation[],
  surroundings: Surroundings,
): AnnotatedMethod {
  const stack = readStack(context, annotations);
  checkCombination(context, stack);
  const { Idempotent: idempotent, Deduplicated: deduplicated } = stack;
  const { JdbcTransaction: local, ResourceTransaction: distributed } = stack;
  const others = decoratorsOf(context.ts, node).filter(
    (one) => !annotations.some(({ decorator }) => decorator === one),
  );
  const routes = idempotent ? others.flatMap((decorator) => nestRouteOf(context, decorator) ?? []) : [];
  const onEndpoint = routes.length > 0 ? idempotent : undefined;
  const onMethod = onEndpoint ? undefined : idempotent;
  const wrapping = onMethod ?? deduplicated ?? local ?? distributed;

  if (onEndpoint && routes.includes("sse")) {
    const cause = "Nest begins the response of an @Sse route before a key can be checked.";
    const fix = "Remove @Idempotent, and start the work from a route of its own.";
    context.report(Code.EventStream, onEndpoint.callee, `${cause} ${fix}`);
  }
  if (node.asteriskToken) {
    const message = "A generator's work happens after it has returned, out of any annotation's reach. Return an array.";
    context.report(Code.Generator, node.asteriskToken, message);
  }
  const result = wrapping && readResult(context, node, wrapping);
  if (result && (local || distributed)) checkNoConnection(context, result);

  const name = displayNameOf(context.ts, node);
  const scoped = idempotent ?? deduplicated;
  const scope = scoped && readScope(context, node, scoped, surroundings);
  const scopeName = scope?.name ?? "";
  const origin = scope?.isDefault ? surroundings.origins.of(context.file) : undefined;
  const keyMarks = annotations.filter((annotation) => annotation.name === "IdempotencyKey");
  return {
    node,
    name,
    position: positionOf(node.name, context.file),
    annotations,
    scope,
    plan: wrapping && {
      format: PLAN_FORMAT,
      name,
      origin: onEndpoint ? undefined : origin,
      idempotent: onMethod && planIdempotent(context, onMethod, scopeName, result),
      deduplicated:
        deduplicated && planDeduplicated(context, node, deduplicated, { scope: scopeName, result, keyMarks }),
      transaction: local && { policy: readPolicy(context, local, "transactions") },
      resourceTransaction: distributed && { policy: readPolicy(context, distributed, "resourceTransactions") },
    },
    endpoint: onEndpoint && { format: PLAN_FORMAT, name, origin, ...planEndpoint(context, onEndpoint, scopeName) },
    key: onMethod && readKey(context, node, onMethod),
    reassigned: wrapping ? checkBody(context, node) : [],
  };
}

function positionOf(node: ts.Node, file: ts.SourceFile): AnnotatedMethod["position"] {
  const { line, character } = file.getLineAndCharacterOfPosition(node.getStart(file));
  return { line: line + 1, column: character + 1 };
}

function readStack(context: AnalysisContext, annotations: readonly Annotation[]): Stack {
  const stack: Stack = {};
  const targets = new Map<AnnotationName, ts.Node>();
  for (const annotation of annotations) {
    const { name, decorator, callee } = annotation;
    if (targets.get(name) === decorator.parent) {
      context.report(Code.RepeatedAnnotation, callee, `@${name} is written twice here. Keep one.`);
    } else {
      targets.set(name, decorator.parent);
      stack[name] = readAttributes(context, annotation);
    }
  }
  return stack;
}

function checkCombination(context: AnalysisContext, stack: Stack): void {
  const conflict = (place: ts.Node, message: string) => context.report(Code.ConflictingAnnotations, place, message);
  if (stack.Idempotent && stack.Deduplicated) {
    const cause =
      "@Idempotent runs the body again after a crash and @Deduplicated never does, so a method cannot have both.";
    conflict(stack.Deduplicated.callee, `${cause} Keep one.`);
  }
  if (stack.JdbcTransaction && stack.ResourceTransaction) {
    const cause = "@JdbcTransaction commits one connection by itself, so it cannot be part of a @ResourceTransaction.";
    conflict(stack.ResourceTransaction.callee, `${cause} Keep one.`);
  }
  const completion = stack.Idempotent?.attributes.completion;
  if (completion?.value === "join-transaction" && stack.ResourceTransaction) {
    const cause = "A record can join a @JdbcTransaction, but not a @ResourceTransaction.";
    conflict(completion.valueNode, `${cause} Use completion: "autonomous".`);
  }
  if (stack.IdempotencyKey && !stack.Deduplicated) {
    const fix = stack.Idempotent ? "Remove it: @Idempotent has its 'key' attribute." : "Add that to the method.";
    const message = `@IdempotencyKey protects nothing without @Deduplicated. ${fix}`;
    context.report(Code.KeyWithoutDeduplicated, stack.IdempotencyKey.callee, message);
  }
}
