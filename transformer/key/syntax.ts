import type { Code, Span } from "../codes.js";

export type Comparison = "==" | "!=" | "<" | "<=" | ">" | ">=";

/** `#name`, `#root.args[0]` or `#root.target`. */
export type Reference = Span &
  ({ kind: "variable"; name: string } | { kind: "argument"; index: number } | { kind: "target" });

interface Step extends Span {
  readonly receiver: Expression;
  /** Written with `?.`. */
  readonly isSafe: boolean;
}

export type Member = Step & { kind: "member"; name: string; nameSpan: Span; callArguments?: Expression[] };
export type Index = Step & { kind: "index"; index: Expression };
export type Binary<Kind, Operator> = Span & { kind: Kind; operator: Operator; left: Expression; right: Expression };

export type Expression =
  | Reference
  | Member
  | Index
  | (Span & { kind: "literal"; value: string | number | boolean | null })
  | (Span & { kind: "not"; operand: Expression })
  | (Span & { kind: "conditional"; condition: Expression; whenTrue: Expression; whenFalse: Expression })
  | Binary<"sum", "+">
  | Binary<"elvis", "?:">
  | Binary<"logical", "&&" | "||">
  | Binary<"comparison", Comparison>;

/** A build error, at offsets within the key's text. */
export class KeyFault {
  constructor(
    readonly code: Code,
    readonly span: Span,
    readonly message: string,
  ) {}
}
