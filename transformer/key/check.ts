import type ts from "typescript";
import { Code, type Span } from "../codes.js";
import type { Typing } from "../compiler.js";
import { quote, suggest } from "../wording.js";
import { declaredNames, memberNames, memberOf, resultOfCall } from "./members.js";
import { resolveReference } from "./references.js";
import { type Binary, type Comparison, type Expression, type Index, KeyFault, type Member } from "./syntax.js";
import { anyValue, describe, either, type Kind, kindOf, mayBeMissing, type Value, valueOfType } from "./value.js";

/** What the printer cannot tell from the syntax. */
export interface Findings {
  readonly faults: readonly KeyFault[];
  /** The JavaScript for each reference. */
  readonly references: ReadonlyMap<Expression, string>;
  /** The declared names of the parameters and of the target's members that it reads. */
  readonly reads: readonly ts.Node[];
  /** Comparisons of a number with a bigint, which `===` would never find equal. */
  readonly mixedComparisons: ReadonlySet<Expression>;
}

export function checkKey(typing: Typing, method: ts.MethodDeclaration, source: string, key: Expression): Findings {
  const check = new KeyCheck(typing, method, source);
  check.whole(key);
  return check;
}

const KEY_KINDS: Kind[] = ["string", "number", "bigint"];

/** `isGuarded` is true under a condition, where null is left to the run-time check. */
class KeyCheck implements Findings {
  readonly faults: KeyFault[] = [];
  readonly references = new Map<Expression, string>();
  readonly reads: ts.Node[] = [];
  readonly mixedComparisons = new Set<Expression>();

  constructor(
    private readonly typing: Typing,
    private readonly method: ts.MethodDeclaration,
    private readonly source: string,
  ) {}

  whole(key: Expression): void {
    this.#require(key, this.#present(key, false), KEY_KINDS, "a key must be a string, number or bigint");
    if (this.faults.length === 0 && this.references.size === 0) {
      const message = "The key is constant, so every call would replay the first. Build it from a parameter: '#name'.";
      this.#report(Code.ConstantKey, key, message);
    }
  }

  #value(node: Expression, isGuarded: boolean): Value {
    const { checker } = this.typing;
    switch (node.kind) {
      case "variable":
      case "argument":
      case "target": {
        const resolved = resolveReference(this.typing, this.method, node);
        if (resolved instanceof KeyFault) return this.#report(resolved.code, resolved.span, resolved.message);
        this.references.set(node, resolved.code);
        if (resolved.name) this.reads.push(resolved.name);
        return resolved.value;
      }
      case "literal":
        return valueOfType(this.typing, typeOfLiteral(checker, node.value));
      case "member":
      case "index":
        return this.#step(node, isGuarded);
      case "sum":
        return this.#sum(node, isGuarded);
      case "elvis": {
        const { types } = this.#value(node.left, isGuarded);
        return either([{ types, isNullable: false }, this.#value(node.right, isGuarded)]);
      }
      case "conditional": {
        this.#condition(node.condition, isGuarded);
        const branches = either([this.#value(node.whenTrue, true), this.#value(node.whenFalse, true)]);
        return { types: branches.types, isNullable: branches.types.length === 0 };
      }
      case "not":
        this.#condition(node.operand, isGuarded);
        break;
      case "logical":
        this.#condition(node.left, isGuarded);
        this.#condition(node.right, true);
        break;
      case "comparison":
        this.#comparison(node, isGuarded);
    }
    return valueOfType(this.typing, checker.getBooleanType());
  }

  #present(node: Expression, isGuarded: boolean): Value {
    const value = this.#value(node, isGuarded);
    if (value.types.length > 0 && (isGuarded || !mayBeMissing(value))) return value;
    const fix = "Make it required, or give it a fallback with '?:'.";
    const stand = this.#report(Code.NullableKey, node, `${this.#text(node)} may be null or undefined. ${fix}`);
    return value.types.length > 0 ? value : stand;
  }

  #step(node: Member | Index, isGuarded: boolean): Value {
    const receiver = this.#value(node.receiver, isGuarded);
    if (receiver.isNullable && !node.isSafe && !isGuarded) {
      const fix = "Make it required, or follow it with '?.' and give a fallback with '?:'.";
      this.#report(Code.NullableKey, node.receiver, `${this.#text(node.receiver)} may be null or undefined. ${fix}`);
    }
    const isCutShort = receiver.isCutShort || (node.isSafe && receiver.isNullable);
    if (node.kind === "index") return { ...this.#index(node, receiver, isGuarded), isCutShort };
    const member = this.#member(node, receiver, node.name, node.nameSpan);
    return { ...(node.callArguments ? this.#call(node, node.callArguments, member, isGuarded) : member), isCutShort };
  }

  #member(node: Member | Index, receiver: Value, name: string, span: Span): Value {
    const seesPrivate = node.receiver.kind === "target";
    const member = memberOf(this.typing, receiver, name, seesPrivate);
    if (seesPrivate) this.reads.push(...declaredNames(this.typing, receiver, name));
    if (member) return member;
    const advice = suggest(name, memberNames(this.typing, receiver, seesPrivate), "It has");
    const message = `${quote(name)} is not a member of ${describe(this.typing, receiver)}. ${advice}`;
    return this.#report(Code.UnknownMember, span, message);
  }

  #index(node: Index, receiver: Value, isGuarded: boolean): Value {
    const { IndexKind } = this.typing.ts;
    const index = this.#present(node.index, isGuarded);
    const kinds = this.#require(node.index, index, ["string", "number"], "an index must be a string or a number");
    const members = index.types.map((type) => {
      if (type.isStringLiteral() || type.isNumberLiteral()) {
        return this.#member(node, receiver, String(type.value), node.index);
      }
      if (kinds.includes("any")) return anyValue(this.typing);
      return memberOf(this.typing, receiver, kinds.includes("string") ? IndexKind.String : IndexKind.Number, false);
    });
    if (members.every((member) => member !== undefined)) return either(members);
    const [owner, by] = [describe(this.typing, receiver), describe(this.typing, index)];
    const message = `${owner} cannot be indexed by any ${by}. Name one of its members.`;
    return this.#report(Code.UnknownMember, node.index, message);
  }

  #call(node: Member, callArguments: Expression[], callee: Value, isGuarded: boolean): Value {
    const { typing } = this;
    const name = quote(node.name);
    const given = callArguments.map((argument) => {
      const value = this.#value(argument, isGuarded);
      return { types: value.types, isNullable: !isGuarded && mayBeMissing(value) };
    });
    if (callee.types.some((type) => kindOf(typing, type) !== "any" && type.getCallSignatures().length === 0)) {
      return this.#report(Code.BadCall, node.nameSpan, `${name} is a property, not a method. Remove the brackets.`);
    }
    if (callee.isNullable && !isGuarded) {
      this.#report(Code.NullableKey, node.nameSpan, `The method ${name} may be undefined. Make it required.`);
    }
    const results = callee.types.map((type) => resultOfCall(typing, type, given));
    if (results.every((result) => result !== undefined)) return either(results);
    const passed = given.map((value) => describe(typing, value) + (value.isNullable ? " | undefined" : ""));
    const message = `${name} cannot be called with (${passed.join(", ")}). Its type is ${describe(typing, callee)}.`;
    return this.#report(Code.BadCall, { start: node.nameSpan.start, end: node.end }, message);
  }

  #sum(node: Binary<"sum", "+">, isGuarded: boolean): Value {
    const { checker } = this.typing;
    const [left = [], right = []] = [node.left, node.right].map((operand) => {
      const rule = "'+' joins strings, numbers, bigints and booleans";
      return this.#require(operand, this.#present(operand, isGuarded), [...KEY_KINDS, "boolean"], rule);
    });
    const results = left.flatMap((one) => right.map((other) => typeOfSum(checker, one, other)));
    if (results.every((type) => type !== undefined)) return { types: [...new Set(results)], isNullable: false };
    const message = `'+' cannot add ${left.join(" | ")} and ${right.join(" | ")}. Put text between them: + ':' +.`;
    return this.#report(Code.KeyType, node, message);
  }

  #condition(node: Expression, isGuarded: boolean): void {
    const rule = "a condition must be a boolean";
    this.#require(node, this.#value(node, isGuarded), ["boolean"], rule, "Compare it, as in '!= null'.");
  }

  #comparison(node: Binary<"comparison", Comparison>, isGuarded: boolean): void {
    const isEquality = node.operator === "==" || node.operator === "!=";
    const read = (side: Expression) => (isEquality ? this.#value(side, isGuarded) : this.#present(side, isGuarded));
    const [left, right] = [read(node.left), read(node.right)];
    if (left.types.length === 0 || right.types.length === 0) return;

    const allowed: Kind[] = [...KEY_KINDS, isEquality ? "boolean" : "date"];
    const rule = `'${node.operator}' compares strings, numbers, bigints and ${isEquality ? "booleans" : "dates"}`;
    const leftKinds = this.#require(node.left, left, allowed, rule);
    const rightKinds = this.#require(node.right, right, allowed, rule);
    const kinds = new Set([...leftKinds, ...rightKinds]);
    if (kinds.size === 2 && kinds.has("number") && kinds.has("bigint")) {
      this.mixedComparisons.add(node);
    } else if (!kinds.has("any") && !leftKinds.some((kind) => rightKinds.includes(kind))) {
      const sides = `${describe(this.typing, left)} with ${describe(this.typing, right)}`;
      this.#report(Code.KeyType, node, `This compares ${sides}. Give both sides the same type.`);
    } else if (isEquality) {
      this.#requireOverlap(node, left, right);
    }
  }

  #requireOverlap(node: Binary<"comparison", Comparison>, left: Value, right: Value): void {
    const [known, written] = node.left.kind === "literal" ? [right, node.left] : [left, node.right];
    if (written.kind !== "literal" || typeof written.value !== "string") return;
    if (!known.types.every((type) => type.isStringLiteral())) return;
    const possible = known.types.map(({ value }) => value);
    if (possible.includes(written.value)) return;
    const advice = suggest(written.value, possible, "It can be");
    this.#report(Code.KeyType, written, `The other side is never ${quote(written.value)}. ${advice}`);
  }

  /** The kinds of `value`, or "any" once it has been reported as one that `allowed` lacks. */
  #require(node: Expression, value: Value, allowed: Kind[], rule: string, fix?: string): Kind[] {
    const types = value.types.filter((type) => !["any", ...allowed].includes(kindOf(this.typing, type)));
    if (types.length === 0) return [...new Set(value.types.map((type) => kindOf(this.typing, type)))];
    const isMethod = types.some((type) => type.getCallSignatures().length > 0);
    const advice = isMethod ? "Call it: add '()'." : (fix ?? "Use a member or a method that gives one.");
    const type = describe(this.typing, value);
    this.#report(Code.KeyType, node, `${this.#text(node)} has type ${type}, but ${rule}. ${advice}`);
    return ["any"];
  }

  #text({ start, end }: Span): string {
    return quote(this.source.slice(start, end));
  }

  #report(code: Code, span: Span, message: string): Value {
    this.faults.push(new KeyFault(code, span, message));
    return anyValue(this.typing);
  }
}

function typeOfLiteral(checker: ts.TypeChecker, value: string | number | boolean | null): ts.Type {
  if (typeof value === "string") return checker.getStringLiteralType(value);
  if (typeof value === "number") return checker.getNumberLiteralType(value);
  if (value === null) return checker.getNullType();
  return value ? checker.getTrueType() : checker.getFalseType();
}

function typeOfSum(checker: ts.TypeChecker, left: Kind, right: Kind): ts.Type | undefined {
  if (left === "string" || right === "string") return checker.getStringType();
  if (left === "any" || right === "any") return checker.getAnyType();
  if (left !== right || left === "boolean") return undefined;
  return left === "number" ? checker.getNumberType() : checker.getBigIntType();
}
