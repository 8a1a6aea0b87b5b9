import type ts from "typescript";
import { Code } from "../codes.js";
import type { Compiler, Typing } from "../compiler.js";
import { type Annotation, annotationOf, compilerAllows, isMethodWithBody, type Method } from "./annotations.js";
import { AnalysisContext } from "./context.js";
import { type AnnotatedMethod, analyzeMethod } from "./method.js";
import { Origins } from "./origins.js";
import { outlineOf } from "./outline.js";
import type { Surroundings } from "./scope.js";
import { ScopeIndex } from "./scope-index.js";

export interface FileAnalysis {
  readonly file: ts.SourceFile;
  /** The methods with no build error, in source order. */
  readonly methods: readonly AnnotatedMethod[];
  /** The annotations of the others. They stay in the output, so that it refuses to load. */
  readonly refused: readonly Annotation[];
  /** One of those that the compiler would drop from its output, leaving the method unprotected. */
  readonly dropped?: Annotation;
  readonly diagnostics: readonly ts.DiagnosticWithLocation[];
  /** The files that hold a constant whose value was read, and which their declarations (.d.ts) would not show. */
  readonly constantFiles: ReadonlySet<ts.SourceFile>;
}

// Keyed by the checker, which a program replaces after a cancelled request.
const analyzers = new WeakMap<ts.TypeChecker, Analyzer>();

/** The plans and build errors of one file. It is worked out once for each program. */
export function analyze(ts: Compiler, program: ts.Program, file: ts.SourceFile): FileAnalysis {
  return analyzerOf(ts, program).analyze(file);
}

export function analyzerOf(ts: Compiler, program: ts.Program): Analyzer {
  // Making the checker binds every file, which gives nodes their parents.
  const checker = program.getTypeChecker();
  const analyzer = analyzers.get(checker) ?? new Analyzer({ ts, program, checker });
  analyzers.set(checker, analyzer);
  return analyzer;
}

class Analyzer implements Surroundings {
  readonly origins: Origins;
  readonly #files = new Map<ts.SourceFile, FileAnalysis>();
  #scopes: ScopeIndex | undefined;

  constructor(readonly typing: Typing) {
    this.origins = new Origins(typing);
  }

  get scopes(): ScopeIndex {
    this.#scopes ??= new ScopeIndex(this.typing);
    return this.#scopes;
  }

  analyze(file: ts.SourceFile): FileAnalysis {
    const analysis = this.#files.get(file) ?? analyzeFile(new AnalysisContext(this.typing, file), this);
    this.#files.set(file, analysis);
    return analysis;
  }
}

function analyzeFile(context: AnalysisContext, surroundings: Surroundings): FileAnalysis {
  const { ts, file, diagnostics, constantFiles } = context;
  const annotated = new Map<Method, Annotation[]>();
  const refused: Annotation[] = [];
  for (const decorator of outlineOf(ts, file).decorators) {
    const annotation = annotationOf(context, decorator);
    if (!annotation) continue;
    const method = methodOf(context, annotation);
    if (method) annotated.set(method, [...(annotated.get(method) ?? []), annotation]);
    else refused.push(annotation);
  }
  let [dropped] = refused;

  const methods: AnnotatedMethod[] = [];
  for (const [node, annotations] of annotated) {
    const faultsBefore = diagnostics.length;
    const method = analyzeMethod(context, node, annotations, surroundings);
    if (diagnostics.length === faultsBefore) {
      methods.push(method);
      continue;
    }
    refused.push(...annotations);
    if (!annotations.some(({ decorator }) => compilerAllows(context, decorator))) dropped ??= annotations[0];
  }
  diagnostics.sort((one, other) => one.start - other.start);
  return { file, methods, refused, dropped, diagnostics, constantFiles };
}

function methodOf(
  context: AnalysisContext,
  { name, decorator: { parent: target }, callee }: Annotation,
): Method | undefined {
  const { ts } = context;
  const isForParameters = name === "IdempotencyKey";
  const method = isForParameters ? ts.isParameter(target) && target.parent : target;
  if (method && isMethodWithBody(ts, method)) return method;
  const rule = `@${name} works only on ${isForParameters ? "a parameter of " : ""}a class's method that has a body.`;
  return context.report(Code.WrongTarget, callee, `${rule} Move it to one.`);
}
