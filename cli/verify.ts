import type { Report } from "./report.js";
import { ScopeHistory } from "./scopes/scope-history.js";
import type { Solution } from "./solution.js";

/** Finds all that should stop a build. Scopes come last, since a method with an error has none. */
export function verify(solution: Solution, { update = false } = {}): Required<Report> {
  const errors = solution.diagnose();
  if (errors.length > 0) return { errors, notes: [] };
  const history = new ScopeHistory(solution);
  if (update) return { errors, notes: history.save({ forgetsLost: true }) };
  return { errors: history.errors, notes: history.notes };
}
