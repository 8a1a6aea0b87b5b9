import type ts from "typescript";
import type { FileAnalysis } from "../analysis/analyze.js";
import type { AnnotatedMethod } from "../analysis/method.js";
import { type Compiler, hasModifier } from "../compiler.js";
import { printData, unusedName } from "../javascript.js";

/** Every change to one file, as text. An emitter applies it and decides nothing. */
export interface Rendering {
  /** Statements to put before `file.statements[headerIndex]`, followed by each wrapper's constant. */
  readonly header: readonly string[];
  readonly headerIndex: number;
  readonly methods: readonly RenderedMethod[];
}

export interface RenderedMethod {
  readonly method: AnnotatedMethod;
  /** Decorators and modifiers, of the method and of its parameters. */
  readonly erase: readonly ts.ModifierLike[];
  /** The expression that takes the place of an endpoint's annotation. */
  readonly replace?: { readonly decorator: ts.Decorator; readonly expression: string };
  readonly wrapper?: Wrapper;
}

export interface Wrapper {
  /** The module-level constant that the wrapper calls. Its value is a call with plain data, which needs no compiling. */
  readonly name: string;
  readonly value: string;
  /** The call's first argument. */
  readonly input: string;
  /** `open + body + close` is its second: the function that runs the body. */
  readonly open: string;
  readonly close: string;
}

interface RenderOptions {
  /**
   * The compiler will turn `async` into generators by what its checker saw in the original. It then keeps `arguments`
   * and `super` working only where the original was async and used them.
   */
  readonly lowersAsync?: boolean;
  /** The output is known to be CommonJS, where `require` spares each file a copy of the compiler's import helpers. */
  readonly isCommonJs?: boolean;
}

/** Undefined for a file that needs no change. */
export function render(ts: Compiler, analysis: FileAnalysis, options: RenderOptions = {}): Rendering | undefined {
  const { file, dropped } = analysis;
  if (analysis.methods.length === 0 && !dropped) return undefined;
  const prefix = unusedName("__once", (name) => file.text.includes(name));
  const methods = analysis.methods.map((method, index) => renderMethod(ts, method, prefix, index, options));

  // The header precedes the file's own imports, so it has run even if one of those calls back into this file.
  const header: string[] = [];
  const load = (name: string, module: string) => header.push(renderImport(ts, file, name, module, options));
  if (methods.some(({ wrapper }) => wrapper)) load(prefix, "onceward/generated");
  if (methods.some(({ replace }) => replace)) load(`${prefix}_nest`, "onceward/nest");
  if (dropped) {
    const target = ts.getNameOfDeclaration(dropped.decorator.parent as ts.Declaration)?.getText(file);
    load(`${prefix}_annotations`, "onceward");
    header.push(`${prefix}_annotations.${dropped.name}(null, ${printData(target ?? "a declaration")});`);
  }
  const isDirective = (node: ts.Statement) => ts.isExpressionStatement(node) && ts.isStringLiteral(node.expression);
  const headerIndex = file.statements.findIndex((statement) => !isDirective(statement));
  return { header, headerIndex, methods };
}

export function printConstant({ name, value }: Wrapper): string {
  return `const ${name} = ${value};`;
}

/** The text that goes before a method's body, and the text that goes after it. */
export function printSurroundings({ name, input, open, close }: Wrapper): [before: string, after: string] {
  return [`{ return ${name}(${input}, ${open}`, `${close}); }`];
}

/** The generated code of one method, for people to read. */
export function printMethod({ method: { node }, replace, wrapper }: RenderedMethod): string {
  const parameters = node.parameters.map(({ dotDotDotToken, name }) => (dotDotDotToken ? "..." : "") + name.getText());
  const [before, after] = wrapper ? printSurroundings(wrapper) : ["", ""];
  const body = `${before}{ /* the body */ }${after}`;
  const method = `${node.name.getText()}(${parameters.join(", ")}) ${body}`;
  return [wrapper && printConstant(wrapper), replace && `@${replace.expression}`, method].filter(Boolean).join("\n");
}

function renderMethod(
  ts: Compiler,
  method: AnnotatedMethod,
  prefix: string,
  index: number,
  { lowersAsync }: RenderOptions,
): RenderedMethod {
  const { node, annotations, plan, endpoint, key } = method;
  const replaced = endpoint && annotations.find(({ name }) => name === "Idempotent")?.decorator;
  const replace = replaced && { decorator: replaced, expression: `${prefix}_nest.endpoint(${printData(endpoint)})` };
  const erase: ts.ModifierLike[] = annotations.map(({ decorator }) => decorator).filter((one) => one !== replaced);
  if (!plan) return { method, erase, replace };

  if (lowersAsync && (plan.deduplicated || key?.readsArguments)) {
    erase.push(...(node.modifiers ?? []).filter(({ kind }) => kind === ts.SyntaxKind.AsyncKeyword));
  }
  const staysSynchronous = lowersAsync === true && !hasModifier(ts, node, ts.ModifierFlags.Async);
  const [open, close] = renderBodyFunction(ts, method, staysSynchronous, `${prefix}_resolve`);
  const input = key?.code ?? (plan.deduplicated ? "arguments" : "undefined");
  const wrapper = { name: `${prefix}_${index}`, value: `${prefix}.method(${printData(plan)})`, input, open, close };
  return { method, erase, replace, wrapper };
}

/** A retry runs the body again, so each run gets its own copy of the parameters that a run could change. */
function renderBodyFunction(
  ts: Compiler,
  { node, reassigned }: AnnotatedMethod,
  staysSynchronous: boolean,
  resolve: string,
): [open: string, close: string] {
  const copies = new Map(reassigned.map((name) => [name, name]));
  const rest = node.parameters.find(({ dotDotDotToken }) => dotDotDotToken)?.name;
  if (rest && ts.isIdentifier(rest)) copies.set(rest.text, `[...${rest.text}]`);
  const [names, values] = [[...copies.keys()].join(", "), [...copies.values()].join(", ")];
  if (staysSynchronous) return [`() => new Promise((${resolve}) => ${resolve}(((${names}) => `, `)(${values})))`];
  return copies.size > 0 ? [`() => (async (${names}) => `, `)(${values})`] : ["async () => ", ""];
}

/** A namespace import, since the compiler does not rewrite the uses of a named import that it has not bound. */
function renderImport(ts: Compiler, file: ts.SourceFile, name: string, module: string, options: RenderOptions): string {
  if (!ts.isExternalModule(file)) return `const ${name} = require("${module}");`;
  const importsValue = (node: ts.Node) => ts.isImportDeclaration(node) && !node.importClause?.isTypeOnly;
  const requires = (node: ts.Node) =>
    ts.isImportEqualsDeclaration(node) && ts.isExternalModuleReference(node.moduleReference);
  const isCommonJs = options.isCommonJs || (file.statements.some(requires) && !file.statements.some(importsValue));
  return isCommonJs ? `import ${name} = require("${module}");` : `import * as ${name} from "${module}";`;
}
