import { MAX_SCOPE_LENGTH, nameFault } from "../../runtime/plan/limits.js";
import { Code } from "../codes.js";
import { quoteValue } from "../wording.js";
import type { Method } from "./annotations.js";
import type { Written } from "./attributes.js";
import type { AnalysisContext } from "./context.js";
import { classNameOf, defaultScopeOf } from "./method-name.js";
import { readName } from "./names.js";
import type { Origins } from "./origins.js";
import type { ScopeIndex } from "./scope-index.js";

export interface Scope {
  readonly name: string;
  /** Made from the class's and the method's names, so a rename changes it. */
  readonly isDefault: boolean;
}

/** What a method's analysis needs to know of the rest of the program. */
export interface Surroundings {
  readonly scopes: ScopeIndex;
  readonly origins: Origins;
}

export function readScope(
  context: AnalysisContext,
  method: Method,
  written: Written,
  surroundings: Surroundings,
): Scope {
  if (written.attributes.scope || written.isPartial) {
    return { name: readName(context, written, "scope") ?? "", isDefault: false };
  }
  const { ts } = context;
  const report = (code: Code, message: string) => context.report(code, written.callee, message);
  const name = defaultScopeOf(ts, method);
  if (name === undefined) {
    const cause = "A default scope is made of the class's name and the method's, and one of them is not fixed here.";
    report(Code.NoDefaultScope, `${cause} Add a 'scope'.`);
    return { name: "", isDefault: false };
  }

  const fault = nameFault(name, MAX_SCOPE_LENGTH);
  if (fault) report(Code.BadName, `The default scope ${quoteValue(name)} ${fault}. Add a 'scope'.`);
  const rival = surroundings.scopes.rivalOf(method, name);
  if (rival) {
    const file = rival.getSourceFile();
    const place = file === context.file ? "this file" : surroundings.origins.of(file);
    const cause = `Another method in ${place} has the default scope ${quoteValue(name)}, so each would replay the other's results.`;
    report(Code.SharedScope, `${cause} Give the newer one a 'scope' of its own.`);
  }
  const runners = surroundings.scopes
    .runnersOf(method)
    .map((runner) => classNameOf(ts, runner) ?? "an anonymous class");
  if (runners.length > 1) {
    const cause = `${runners[0]} and ${runners[1]} both run this method, so each would replay the other's results.`;
    const fix = `Annotate a method in each class, or add scope: ${quoteValue(name)} to share its keys on purpose.`;
    report(Code.InheritedScope, `${cause} ${fix}`);
  }
  return { name, isDefault: true };
}
