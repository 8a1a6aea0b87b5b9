import { Code } from "../codes.js";
import { type Comparison, type Expression, KeyFault } from "./syntax.js";
import { type Token, tokenize } from "./tokenize.js";
import { unexpected, unsupported } from "./unexpected.js";

const MAX_LENGTH = 1000;
/** With the length, this bounds the tree's depth, which the compiler's own recursive passes must survive. */
const MAX_OPERATIONS = 200;

/** SpEL's other spellings of its operators. It reads them in either letter case. */
const SYNONYMS = new Map(
  Object.entries({ and: "&&", or: "||", not: "!", eq: "==", ne: "!=", lt: "<", le: "<=", gt: ">", ge: ">=" }),
);
const COMPARISONS: Comparison[] = ["==", "!=", "<", "<=", ">", ">="];
const KEYWORDS = new Map(Object.entries({ true: true, false: false, null: null }));

export function parseKey(source: string): Expression | KeyFault {
  try {
    return new Parser(source).parse();
  } catch (fault) {
    if (fault instanceof KeyFault) return fault;
    throw fault;
  }
}

/** Recursive descent, with one method for each level of SpEL's precedence, loosest first. */
class Parser {
  readonly #tokens: Token[];
  readonly #end: Token;
  #position = 0;

  constructor(source: string) {
    this.#tokens = source.length > MAX_LENGTH ? [] : tokenize(source);
    // The span is the last character, so that an editor has something to underline.
    this.#end = { kind: "end", text: "", start: Math.max(source.length - 1, 0), end: source.length };
    const operations = this.#tokens.filter(({ kind }) => kind === "symbol" || kind === "other" || kind === "word");
    if (source.length > MAX_LENGTH || operations.length > MAX_OPERATIONS) {
      const limits = `${MAX_LENGTH} characters or ${MAX_OPERATIONS} names and operators`;
      const message = `The key is over ${limits}. Move its logic into a method, and call that.`;
      throw new KeyFault(Code.KeySyntax, { start: 0, end: source.length }, message);
    }
  }

  parse(): Expression {
    const expression = this.#expression();
    if (this.#peek() !== this.#end) throw unexpected(this.#peek(), "an operator, such as '+'");
    return expression;
  }

  #expression(): Expression {
    const { start } = this.#peek();
    const left = this.#or();
    if (this.#take("?:")) {
      return { kind: "elvis", operator: "?:", left, right: this.#expression(), ...this.#since(start) };
    }
    if (!this.#take("?")) return left;
    const whenTrue = this.#expression();
    this.#expect(":");
    return { kind: "conditional", condition: left, whenTrue, whenFalse: this.#expression(), ...this.#since(start) };
  }

  #or(): Expression {
    return this.#chain({ kind: "logical", operator: "||" }, () => this.#and());
  }

  #and(): Expression {
    return this.#chain({ kind: "logical", operator: "&&" }, () => this.#comparison());
  }

  #comparison(): Expression {
    const { start } = this.#peek();
    const left = this.#sum();
    const operator = COMPARISONS.find((comparison) => this.#take(comparison));
    return operator ? { kind: "comparison", operator, left, right: this.#sum(), ...this.#since(start) } : left;
  }

  #sum(): Expression {
    return this.#chain({ kind: "sum", operator: "+" }, () => this.#unary());
  }

  #chain(
    link: { kind: "sum"; operator: "+" } | { kind: "logical"; operator: "&&" | "||" },
    operand: () => Expression,
  ): Expression {
    const { start } = this.#peek();
    let left = operand();
    while (this.#take(link.operator)) left = { ...link, left, right: operand(), ...this.#since(start) };
    return left;
  }

  #unary(): Expression {
    const { start } = this.#peek();
    if (this.#take("!")) return { kind: "not", operand: this.#unary(), ...this.#since(start) };
    let receiver = this.#primary();
    for (let step = this.#step(receiver, start); step; step = this.#step(receiver, start)) receiver = step;
    return receiver;
  }

  #step(receiver: Expression, start: number): Expression | undefined {
    const isSafe = this.#take("?.");
    if (this.#take("[")) {
      const index = this.#expression();
      this.#expect("]");
      return { kind: "index", receiver, isSafe, index, ...this.#since(start) };
    }
    if (!isSafe && !this.#take(".")) return undefined;
    const name = this.#next();
    if (name.kind !== "word") throw unexpected(name, "a member's name");
    const callArguments = this.#take("(") ? this.#arguments() : undefined;
    return { kind: "member", receiver, isSafe, name: name.text, nameSpan: name, callArguments, ...this.#since(start) };
  }

  #arguments(): Expression[] {
    if (this.#take(")")) return [];
    const list = [this.#expression()];
    while (this.#take(",")) list.push(this.#expression());
    this.#expect(")");
    return list;
  }

  #primary(): Expression {
    if (this.#take("(")) {
      const inner = this.#expression();
      this.#expect(")");
      return inner;
    }
    const token = this.#next();
    if (token.kind === "variable" && token.text !== "#this") return this.#reference(token);
    return { kind: "literal", value: this.#literal(token), ...this.#since(token.start) };
  }

  #literal(token: Token): string | number | boolean | null {
    const { kind, text } = token;
    if (kind === "string") return text.slice(1, -1).replaceAll(text.charAt(0).repeat(2), text.charAt(0));
    if (kind === "number") return numberOf(token);
    if (text === "-" && this.#peek().kind === "number") return -numberOf(this.#next());
    const keyword = KEYWORDS.get(text.toLowerCase());
    if (keyword === undefined) throw unexpected(token, "a value");
    return keyword;
  }

  #reference(variable: Token): Expression {
    const { start, end, text } = variable;
    if (this.#peek().text === "(") throw unsupported("Function calls", variable);
    const member = text === "#root" && this.#peek().text === "." ? this.#peek(1).text : undefined;
    if (member !== "target" && member !== "args") return { kind: "variable", name: text.slice(1), start, end };
    this.#position += 2;
    if (member === "target") return { kind: "target", ...this.#since(start) };
    this.#expect("[");
    const index = this.#next();
    if (!/^\d+$/.test(index.text)) throw unexpected(index, "an argument's position, as in #root.args[0]");
    this.#expect("]");
    return { kind: "argument", index: numberOf(index), ...this.#since(start) };
  }

  #peek(ahead = 0): Token {
    return this.#tokens[this.#position + ahead] ?? this.#end;
  }

  #next(): Token {
    return this.#tokens[this.#position++] ?? this.#end;
  }

  #take(symbol: string): boolean {
    const { kind, text } = this.#peek();
    const isMatch = (kind === "word" ? SYNONYMS.get(text.toLowerCase()) : text) === symbol;
    if (isMatch) this.#position++;
    return isMatch;
  }

  #expect(symbol: string): void {
    if (!this.#take(symbol)) throw unexpected(this.#peek(), `'${symbol}'`);
  }

  #since(start: number) {
    return { start, end: this.#peek(-1).end };
  }
}

function numberOf(token: Token): number {
  const value = Number(token.text.replace(/l$/i, ""));
  if (value <= Number.MAX_SAFE_INTEGER) return value;
  throw new KeyFault(Code.KeySyntax, token, "This number is too large to be exact. Write it as text, in quotes.");
}
