import type ts from "typescript";
import type { Typing } from "../compiler.js";
import { checkKey } from "./check.js";
import { parseKey } from "./parse.js";
import { printKey } from "./print.js";
import { KeyFault } from "./syntax.js";

export interface CompiledKey {
  /** The expression as it is written. */
  readonly source: string;
  /** JavaScript for a `KeyFunction`, valid inside the method. */
  readonly code: string;
  /** The declared names of what it reads. */
  readonly reads: readonly ts.Node[];
  readonly readsArguments: boolean;
}

export function compileKey(
  typing: Typing,
  method: ts.MethodDeclaration,
  source: string,
): CompiledKey | { readonly faults: readonly KeyFault[] } {
  const key = parseKey(source);
  if (key instanceof KeyFault) return { faults: [key] };
  const findings = checkKey(typing, method, source, key);
  if (findings.faults.length > 0) return { faults: findings.faults };
  const readsArguments = [...findings.references.values()].some((code) => code.startsWith("arguments["));
  return { source, code: printKey(key, findings), reads: findings.reads, readsArguments };
}
