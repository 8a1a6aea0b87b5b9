import MagicString, { type SourceMap } from "magic-string";
import type ts from "typescript";
import type { FileAnalysis } from "../analysis/analyze.js";
import type { Compiler } from "../compiler.js";
import { realParameters } from "../parameters.js";
import { printConstant, printSurroundings, render } from "./render.js";

export interface EmittedText {
  /** Still TypeScript, with every line where it was. */
  readonly code: string;
  readonly map: SourceMap;
}

/** Applies the rendering to the file's text, for tools that compile it themselves. Undefined if it needs no change. */
export function emitText(ts: Compiler, analysis: FileAnalysis): EmittedText | undefined {
  const rendering = render(ts, analysis);
  if (!rendering) return undefined;
  const { file } = analysis;
  const text = new MagicString(file.text);
  const overwrite = (node: ts.Node, content: string) => {
    const lineBreaks = node.getText(file).replace(/[^\r\n]/g, "");
    text.update(node.getStart(file), node.end, content + lineBreaks);
  };

  const constants = rendering.methods.flatMap(({ wrapper }) => (wrapper ? printConstant(wrapper) : []));
  const header = [...rendering.header, ...constants].join(" ");
  text.appendLeft(file.statements[rendering.headerIndex]?.getStart(file) ?? 0, `${header} `);
  for (const { method, erase, replace, wrapper } of rendering.methods) {
    // The decorator may have been all that ended a field written without a semicolon.
    for (const node of erase) overwrite(node, node === method.node.modifiers?.[0] ? ";" : " ");
    if (replace) overwrite(replace.decorator, `@${replace.expression}`);
    const keyType =
      method.plan?.deduplicated && realParameters(ts, method.node)[method.plan.deduplicated.keyIndex]?.type;
    // A compiler with no checker would put the decorator that shares this type's name into the method's metadata.
    if (keyType) overwrite(keyType, "string");
    if (wrapper) {
      const [before, after] = printSurroundings(wrapper);
      text.appendLeft(method.node.body.getStart(file), before);
      text.prependRight(method.node.body.end, after);
    }
  }
  const map = text.generateMap({ source: file.fileName, includeContent: true, hires: "boundary" });
  return { code: text.toString(), map };
}
