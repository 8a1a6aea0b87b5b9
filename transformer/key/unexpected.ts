import { Code } from "../codes.js";
import { quote } from "../wording.js";
import { KeyFault } from "./syntax.js";
import type { Token } from "./tokenize.js";

const FEATURES: [spelling: RegExp, name: string][] = [
  [/^T$/, "Type references, T(...),"],
  [/^new$/i, "Constructors ('new')"],
  [/^[@&]$/, "Bean references"],
  [/^(=|\+\+)$/, "Assignments"],
  [/\.!\[$/, "Projections"],
  [/\.[?^$]\[$/, "Selections"],
  [/^\{$/, "Inline lists and maps"],
  [/^[#$]\{$/, "Templates and placeholders"],
  [/^([-*/%^]|div|mod)$/i, "Arithmetic operators other than '+'"],
  [/^matches$/i, "Regular expressions ('matches')"],
  [/^instanceof$/i, "Type tests ('instanceof')"],
  [/^between$/i, "Ranges ('between')"],
  [/^#this$/, "References to '#this'"],
];

const SPEL_FOR_JAVASCRIPT = new Map([
  ["===", "=="],
  ["!==", "!="],
  ["??", "?:"],
  ["this", "#root.target"],
  ["undefined", "null"],
]);

export function unsupported(feature: string, token: Token): KeyFault {
  const fix = "Compute the value in TypeScript, and pass it as a parameter or return it from a method.";
  return new KeyFault(Code.UnsupportedSpel, token, `${feature} are not supported in a key. ${fix}`);
}

/** Explains why `token` cannot stand where the parser wanted `expected`. */
export function unexpected(token: Token, expected: string): KeyFault {
  const feature = FEATURES.find(([spelling]) => spelling.test(token.text));
  if (feature) return unsupported(feature[1], token);

  const found = token.kind === "end" ? "the key ends" : `found ${quote(token.text)}`;
  const isBareName = token.kind === "word" && expected === "a value";
  const meant = SPEL_FOR_JAVASCRIPT.get(token.text) ?? (isBareName ? `#${token.text}` : undefined);
  const advice = meant ? ` Did you mean ${quote(meant)}?` : "";
  return new KeyFault(Code.KeySyntax, token, `Expected ${expected}, but ${found}.${advice}`);
}
