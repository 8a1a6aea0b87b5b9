import { printData, unusedName } from "../javascript.js";
import type { Findings } from "./check.js";
import type { Expression } from "./syntax.js";

const NEEDS_BRACKETS = new Set<Expression["kind"]>(["sum", "logical", "conditional", "not"]);

/** The key as a `KeyFunction`, to be placed inside its method. */
export function printKey(key: Expression, { references, mixedComparisons }: Findings): string {
  const used = new Set(references.values());
  const part = unusedName("part", (name) => used.has(name));
  const value = unusedName("value", (name) => used.has(name));
  let joinsParts = false;

  const operand = (node: Expression) => {
    const isNumber = node.kind === "literal" && typeof node.value === "number";
    return isNumber || NEEDS_BRACKETS.has(node.kind) ? `(${print(node)})` : print(node);
  };
  const joined = (node: Expression) => {
    if (node.kind === "literal") return print(node);
    joinsParts = true;
    return `${part}(${print(node)})`;
  };

  function print(node: Expression): string {
    switch (node.kind) {
      case "variable":
      case "argument":
      case "target":
        return references.get(node) as string;
      case "literal":
        return printData(node.value);
      case "member": {
        const call = node.callArguments ? `(${node.callArguments.map(print).join(", ")})` : "";
        return `${operand(node.receiver)}${node.isSafe ? "?." : "."}${node.name}${call}`;
      }
      case "index":
        return `${operand(node.receiver)}${node.isSafe ? "?." : ""}[${print(node.index)}]`;
      case "sum":
        return `${node.left.kind === "sum" && isText(node.left) ? print(node.left) : joined(node.left)} + ${joined(node.right)}`;
      case "elvis":
        // SpEL's Elvis takes the fallback for "" too, but not for 0 or false: it is neither ?? nor ||.
        return `((${value}) => (${value} ?? "") === "" ? ${print(node.right)} : ${value})(${print(node.left)})`;
      case "conditional":
        return `${operand(node.condition)} ? ${print(node.whenTrue)} : ${print(node.whenFalse)}`;
      case "not":
        return `!${operand(node.operand)}`;
      case "logical":
        return `${operand(node.left)} ${node.operator} ${operand(node.right)}`;
      case "comparison": {
        // SpEL has one null, which stands for undefined as well.
        const isLoose = isNull(node.left) || isNull(node.right) || mixedComparisons.has(node);
        const isStrict = !isLoose && (node.operator === "==" || node.operator === "!=");
        // Brackets keep TypeScript from reading `f(a < b, c > (d))` as type arguments.
        return `(${operand(node.left)} ${node.operator}${isStrict ? "=" : ""} ${operand(node.right)})`;
      }
    }
  }

  const body = print(key);
  return `(${joinsParts ? part : ""}) => ${body}`;
}

function isNull(node: Expression): boolean {
  return node.kind === "literal" && node.value === null;
}

/** A sum with text in it is text, so `part` has nothing to refuse. Any other sum may have overflowed into NaN. */
function isText(node: Expression): boolean {
  if (node.kind === "sum") return isText(node.left) || isText(node.right);
  return node.kind === "literal" && typeof node.value === "string";
}
