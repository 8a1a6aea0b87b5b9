import type ts from "typescript";
import { analyze } from "../analysis/analyze.js";
import type { Compiler } from "../compiler.js";
import { type RenderedMethod, type Rendering, render, type Wrapper } from "./render.js";

/** Applies the rendering to the syntax tree. It must be the first of the `before` transformers. */
export function treeEmitter(ts: Compiler, program: ts.Program): ts.TransformerFactory<ts.SourceFile> {
  return (context) => (file) => {
    const lowersAsync = file.languageVersion < ts.ScriptTarget.ES2017;
    const rendering = render(ts, analyze(ts, program, file), {
      lowersAsync,
      isCommonJs: isCommonJs(ts, program, file),
    });
    return rendering ? applyRendering(ts, context, file, rendering) : file;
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
  file: ts.SourceFile,
  { header, headerIndex, methods }: Rendering,
): ts.SourceFile {
  const { factory } = context;
  const snippets = methods.flatMap(({ replace, wrapper }) => [
    replace ? `${replace.expression};` : ";",
    wrapper ? `${wrapper.before}{}${wrapper.after}` : ";",
  ]);
  const parsed = parseDetached(ts, [...header, ...snippets].join(""));
  const changes = new Map<ts.Node, (visited: ts.Node) => ts.Node | undefined>();
  for (const [index, rendered] of methods.entries()) {
    const [replacement, wrapper] = parsed.slice(header.length + 2 * index, header.length + 2 * index + 2);
    for (const node of rendered.erase) changes.set(node, () => undefined);
    if (rendered.replace) {
      const { decorator } = rendered.replace;
      changes.set(decorator, () =>
        factory.updateDecorator(decorator, (replacement as ts.ExpressionStatement).expression),
      );
    }
    if (rendered.wrapper) changes.set(rendered.method.node.body, (body) => wrap(wrapper as ts.Block, body, rendered));
  }

  function wrap(wrapper: ts.Block, body: ts.Node, { method }: RenderedMethod): ts.Node {
    const isPlaceholder = (node: ts.Node) => ts.isBlock(node) && node.statements.length === 0;
    const fill = (node: ts.Node): ts.Node => {
      if (isPlaceholder(node)) return body;
      const filled = ts.visitEachChild(node, fill, context);
      // The body's function inherits what the checker noted about the method, such as its use of `arguments`.
      return ts.isArrowFunction(node) && isPlaceholder(node.body) ? ts.setOriginalNode(filled, method.node) : filled;
    };
    const { name } = method.node;
    const range = { pos: name.getStart(file), end: name.end };
    return factory.createBlock(
      wrapper.statements.map((node) => ts.setSourceMapRange(fill(node) as ts.Statement, range)),
      true,
    );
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
  const constants = methods.flatMap(({ wrapper }) => (wrapper ? constantOf(ts, wrapper) : []));
  const withHeader = statements.toSpliced(headerIndex, 0, ...parsed.slice(0, header.length), ...constants);
  return factory.updateSourceFile(file, ts.setTextRange(factory.createNodeArray(withHeader), file.statements));
}

/**
 * The printer writes an identifier as it is, so this one carries the whole value. As a tree, the plans would be most
 * of the generated nodes, and every pass of the compiler would walk them.
 */
function constantOf({ factory, NodeFlags }: Compiler, { name, value }: Wrapper): ts.Statement {
  const declaration = factory.createVariableDeclaration(name, undefined, undefined, factory.createIdentifier(value));
  return factory.createVariableStatement(
    undefined,
    factory.createVariableDeclarationList([declaration], NodeFlags.Const),
  );
}

/** Statements with no position, so that the printer takes neither text nor comments for them from the user's file. */
function parseDetached(ts: Compiler, text: string): readonly ts.Statement[] {
  const nowhere = { pos: -1, end: -1 };
  const detach = (node: ts.Node): undefined => {
    (ts.setTextRange(node, nowhere) as { flags: ts.NodeFlags }).flags |= ts.NodeFlags.Synthesized;
    ts.forEachChild(node, detach, (list) => void ts.setTextRange(list, nowhere).forEach(detach));
  };
  const { statements } = ts.createSourceFile("generated.ts", text, ts.ScriptTarget.Latest);
  statements.forEach(detach);
  return statements;
}
