import type ts from "typescript";
import type { Compiler } from "./compiler.js";

/** The parameters that take an argument: all but `this`, which only declares a type. */
export function realParameters(ts: Compiler, method: ts.MethodDeclaration): ts.ParameterDeclaration[] {
  return method.parameters.filter(({ name }) => !ts.isIdentifier(name) || name.text !== "this");
}

/** Every name that the parameters declare, destructured ones too. */
export function bindingsOf(ts: Compiler, method: ts.MethodDeclaration): ts.Identifier[] {
  return realParameters(ts, method).flatMap(({ name }) => namesIn(ts, name));
}

export function namesIn(ts: Compiler, binding: ts.BindingName): ts.Identifier[] {
  if (ts.isIdentifier(binding)) return [binding];
  return binding.elements.flatMap((element) => (ts.isBindingElement(element) ? namesIn(ts, element.name) : []));
}
