import { counted, type JsonOption, printReport } from "../report.js";
import { type ProjectOption, Solution } from "../solution.js";
import { verify } from "../verify.js";

export function check(options: ProjectOption & JsonOption & { update?: boolean }): void {
  const solution = new Solution(options);
  const { errors, notes } = verify(solution, options);
  const summary = () =>
    `No errors in ${counted(solution.analyses.flatMap(({ methods }) => methods).length, "annotated method")}.`;
  printReport(solution.ts, { errors, notes: errors.length > 0 ? notes : [summary(), ...notes] }, options);
}
