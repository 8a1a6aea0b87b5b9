import type ts from "typescript";
import type { Span } from "../codes.js";
import { unwrap } from "./annotations.js";
import type { AnalysisContext } from "./context.js";

/** One character of a literal as it is written: an escape, a line break or itself. */
const WRITTEN_CHARACTER =
  /\\(?:u\{(?<codePoint>\w+)\}|u\w{4}|x\w{2}|(?<continuation>\r\n|[\r\n\u2028\u2029])|.)|\r\n|./gs;

/** Where a span of a string's value is in the file. If the string is written elsewhere, that is all of `written`. */
export function spanInLiteral({ ts, file }: AnalysisContext, written: ts.Expression, span: Span): Span | ts.Node {
  const literal = unwrap(ts, written);
  if (!ts.isStringLiteralLike(literal)) return written;
  const first = literal.getStart(file) + 1;
  const offsets: number[] = [];
  for (const { index, groups } of file.text.slice(first, literal.end - 1).matchAll(WRITTEN_CHARACTER)) {
    if (groups?.continuation) continue;
    offsets.push(first + index);
    if (Number.parseInt(groups?.codePoint ?? "0", 16) > 0xffff) offsets.push(first + index);
  }
  return { start: offsets[span.start] ?? first, end: offsets[span.end] ?? literal.end - 1 };
}
