import type ts from "typescript";
import { Code } from "../codes.js";
import { type Compiler, hasModifier, type Typing } from "../compiler.js";
import { bindingsOf, realParameters } from "../parameters.js";
import { quote, suggest } from "../wording.js";
import { KeyFault, type Reference } from "./syntax.js";
import { anyValue, either, type Value, valueOfType } from "./value.js";

interface Resolved {
  /** JavaScript that reads it from within the method. */
  readonly code: string;
  readonly value: Value;
  /** Where it is declared, if it is a parameter. */
  readonly name?: ts.BindingName;
}

export function resolveReference(
  typing: Typing,
  method: ts.MethodDeclaration,
  reference: Reference,
): Resolved | KeyFault {
  if (reference.kind === "target") return { code: "this", value: valueOfType(typing, typeOfThis(typing, method)) };
  if (reference.kind === "argument") return resolvePosition(typing, method, reference.index, reference);

  const bindings = bindingsOf(typing.ts, method);
  const binding = bindings.find(({ text }) => text === reference.name);
  if (binding) return resolveBinding(typing, binding);
  const position = /^[pa](\d+)$/.exec(reference.name)?.[1];
  if (position) return resolvePosition(typing, method, Number(position), reference);

  const name = `#${reference.name}`;
  const names = bindings.map(({ text }) => `#${text}`);
  const message =
    name === "#root"
      ? "'#root' has two members: write '#root.args[0]' for an argument, or '#root.target' for the object."
      : `${quote(name)} is not a parameter of this method. ${suggest(name, names, "It has")}`;
  return new KeyFault(Code.UnknownParameter, reference, message);
}

function resolveBinding(typing: Typing, name: ts.Identifier): Resolved {
  const { ts, checker } = typing;
  const declaration = name.parent as ts.ParameterDeclaration | ts.BindingElement;
  const value = valueOfType(typing, checker.getTypeAtLocation(name), isOptional(ts, declaration));
  // A default replaces undefined, but not null.
  const isNullable = declaration.initializer
    ? value.isNullable && checker.isTypeAssignableTo(checker.getNullType(), checker.getTypeAtLocation(name))
    : value.isNullable;
  return { code: name.text, name, value: { ...value, isNullable } };
}

function resolvePosition(
  typing: Typing,
  method: ts.MethodDeclaration,
  index: number,
  reference: Reference,
): Resolved | KeyFault {
  const { ts, checker } = typing;
  const parameters = realParameters(ts, method);
  const parameter = parameters[index] ?? parameters.find(({ dotDotDotToken }) => dotDotDotToken);
  if (!parameter || !Number.isSafeInteger(index)) {
    const advice = parameters.length > 0 ? `Its positions run from 0 to ${parameters.length - 1}.` : "It has none.";
    return new KeyFault(
      Code.UnknownParameter,
      reference,
      `This method has no parameter at position ${index}. ${advice}`,
    );
  }
  if (!parameter.dotDotDotToken && ts.isIdentifier(parameter.name)) return resolveBinding(typing, parameter.name);

  // It has no name of its own, so it is read as it was passed: before any default.
  const code = `arguments[${index}]`;
  const type = checker.getTypeAtLocation(parameter);
  if (!parameter.dotDotDotToken) {
    return {
      code,
      name: parameter.name,
      value: valueOfType(typing, type, isOptional(ts, parameter) || parameter.initializer !== undefined),
    };
  }
  const elements = valueOfType(typing, type).types.map((list) => {
    const slot = list.getProperty(String(index - parameters.length + 1));
    const element = slot ? checker.getTypeOfSymbol(slot) : list.getNumberIndexType();
    return element ? valueOfType(typing, element) : anyValue(typing);
  });
  return { code, name: parameter.name, value: either(elements) };
}

function isOptional(ts: Compiler, declaration: ts.Declaration): boolean {
  return ts.isParameter(declaration) && declaration.questionToken !== undefined;
}

function typeOfThis({ ts, checker }: Typing, method: ts.MethodDeclaration): ts.Type {
  const [first] = method.parameters;
  if (first && realParameters(ts, method)[0] !== first) return checker.getTypeAtLocation(first);
  const owner = checker.getTypeAtLocation(method.parent).symbol;
  const isStatic = hasModifier(ts, method, ts.ModifierFlags.Static);
  return isStatic ? checker.getTypeOfSymbol(owner) : checker.getDeclaredTypeOfSymbol(owner);
}
