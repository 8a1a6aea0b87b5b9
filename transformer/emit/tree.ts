import type ts from "typescript";
import { analyze } from "../analysis/analyze.js";
import type { AnnotatedMethod } from "../analysis/method.js";
import type { Compiler } from "../compiler.js";
import { type Rendering, render, type Wrapper } from "./render.js";
import { Snippets } from "./snippets.js";

/** Applies the rendering to the syntax tree. It must be the first of the `before` transformers. */
export function treeEmitter(ts: Compiler, program: ts.Program): ts.TransformerFactory<ts.SourceFile> {
  const snippets = new Snippets(ts);
  return (context) => (file) => {
    const lowersAsync = file.languageVersion < ts.ScriptTarget.ES2017;
    const rendering = render(ts, analyze(ts, program, file), {
      lowersAsync,
      isCommonJs: isCommonJs(ts, program, file),
    });
    return rendering ? applyRendering(ts, context, snippets, file, rendering) : file;
  };
}

function isCommonJs({ ModuleKind }: Compiler, program: ts.Program, file: ts.SourceFile): boolean {
  const { module = ModuleKind.None } = program.getCompilerOptions();
  const followsNode = module >= ModuleKind.Node16 && module <= ModuleKind.NodeNext;
  const format = file.impliedNodeFormat;
  return followsNode ? format === ModuleKind.CommonJS : module === ModuleKind.CommonJS && format !== ModuleKind.ESNext;
}

function applyRendering(
  ts: Compiler,
  context: ts.TransformationContext,
  snippets: Snippets,
  file: ts.SourceFile,
  { header, headerIndex, methods }: Rendering,
): ts.SourceFile {
  const { factory } = context;
  const changes = new Map<ts.Node, (visited: ts.Node) => ts.Node | undefined>();
  for (const { method, erase, replace, wrapper } of methods) {
    for (const node of erase) changes.set(node, () => undefined);
    if (replace) {
      const { decorator, expression } = replace;
      changes.set(decorator, () => factory.updateDecorator(decorator, snippets.verbatim(expression)));
    }
    if (wrapper) changes.set(method.node.body, (body) => wrap(wrapper, body, method));
  }

  function wrap({ name, input, open, close }: Wrapper, body: ts.Node, method: AnnotatedMethod): ts.Node {
    const isPlaceholder = (node: ts.Node) => ts.isBlock(node) && node.statements.length === 0;
    const fill = (node: ts.Node): ts.Node => {
      if (isPlaceholder(node)) return body;
      const filled = ts.visitEachChild(node, fill, context);
      // The body's function inherits what the checker noted about the method, such as its use of `arguments`.
      return ts.isArrowFunction(node) && isPlaceholder(node.body) ? ts.setOriginalNode(filled, method.node) : filled;
    };
    // A key may use `?.` and `??`, which the compiler must see to lower them.
    const isLowered = file.languageVersion < ts.ScriptTarget.ES2020;
    const call = factory.createCallExpression(factory.createIdentifier(name), undefined, [
      isLowered ? snippets.expression(input) : snippets.verbatim(input),
      fill(snippets.sharedExpression(`${open}{}${close}`)) as ts.Expression,
    ]);
    const range = { pos: method.node.name.getStart(file), end: method.node.name.end };
    return factory.createBlock([ts.setSourceMapRange(factory.createReturnStatement(call), range)], true);
  }

  const onTheWay = new Set<ts.Node>();
  for (const changed of changes.keys()) {
    for (let node = changed; node && !onTheWay.has(node); node = node.parent) onTheWay.add(node);
  }
  const visit = (node: ts.Node): ts.Node | undefined => {
    if (!onTheWay.has(node)) return node;
    const visited = ts.visitEachChild(node, visit, context);
    const change = changes.get(node);
    return change ? change(visited) : visited;
  };
  const statements = ts.visitNodes(file.statements, visit, ts.isStatement);
  const constants = methods.flatMap(({ wrapper }) =>
    wrapper ? constantOf(ts, wrapper.name, snippets.verbatim(wrapper.value)) : [],
  );
  const withHeader = statements.toSpliced(headerIndex, 0, ...snippets.statements(header.join("")), ...constants);
  return factory.updateSourceFile(file, ts.setTextRange(factory.createNodeArray(withHeader), file.statements));
}

function constantOf({ factory, NodeFlags }: Compiler, name: string, value: ts.Expression): ts.Statement {
  const declaration = factory.createVariableDeclaration(name, undefined, undefined, value);
  return factory.createVariableStatement(
    undefined,
    factory.createVariableDeclarationList([declaration], NodeFlags.Const),
  );
}
