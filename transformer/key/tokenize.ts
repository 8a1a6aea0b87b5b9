import { Code, type Span } from "../codes.js";
import { KeyFault } from "./syntax.js";

const NAME = String.raw`[\p{ID_Start}_$][\p{ID_Continue}$]*`;
const PATTERNS = {
  string: `'(?:[^']|'')*'(?!')|"(?:[^"]|"")*"(?!")`,
  number: String.raw`(?:0[xX][\da-fA-F]+|\d+(?:\.\d+)?(?:[eE][+-]?\d+)?)[lL]?`,
  variable: `#${NAME}`,
  symbol: String.raw`\??\.[?!^$]\[|[#$]\{|\?[.:]|[=!]==?|[<>]=|&&|\|\||\+\+|\?\?`,
  word: NAME,
  other: String.raw`\S`,
};
const KINDS = Object.keys(PATTERNS) as (keyof typeof PATTERNS)[];
const TOKEN = new RegExp(KINDS.map((kind) => `(${PATTERNS[kind]})`).join("|"), "gu");

export interface Token extends Span {
  readonly kind: keyof typeof PATTERNS | "end";
  readonly text: string;
}

export function tokenize(source: string): Token[] {
  return Array.from(source.matchAll(TOKEN), (match) => {
    const { 0: text, index: start } = match;
    if (text === "'" || text === '"') {
      const message = `This text has no closing quote. Add ${text} at its end, and double any ${text} inside it.`;
      throw new KeyFault(Code.KeySyntax, { start, end: source.length }, message);
    }
    return { kind: KINDS[match.indexOf(text, 1) - 1] ?? "other", text, start, end: start + text.length };
  });
}
