import type ts from "typescript";
import type { Compiler } from "../compiler.js";
import type { Method } from "./annotations.js";

/** `<class name>.<method name>`, or undefined where either has no name that is fixed in the source. */
export function defaultScopeOf(ts: Compiler, { parent, name }: Method): string | undefined {
  const owner = classNameOf(ts, parent);
  return owner === undefined || ts.isComputedPropertyName(name) ? undefined : `${owner}.${name.text}`;
}

export function displayNameOf(ts: Compiler, method: Method): string {
  return defaultScopeOf(ts, method) ?? `${classNameOf(ts, method.parent) ?? "(anonymous)"}.${method.name.getText()}`;
}

export function classNameOf(ts: Compiler, { name, parent }: ts.ClassLikeDeclaration): string | undefined {
  if (name) return name.text;
  return ts.isVariableDeclaration(parent) && ts.isIdentifier(parent.name) ? parent.name.text : undefined;
}
