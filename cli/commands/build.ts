import { counted, type JsonOption, printReport, type Report } from "../report.js";
import { type ProjectOption, Solution, shown } from "../solution.js";
import { verify } from "../verify.js";

/** Unlike tsc it writes nothing if there is an error, so that a failed build leaves nothing to deploy. */
export function build(options: ProjectOption & JsonOption): void {
  const solution = new Solution(options);
  const verdict = verify(solution);
  const emitted = verdict.errors.length > 0 ? verdict : emit(solution);
  printReport(solution.ts, { ...emitted, notes: [...(emitted.notes ?? []), ...verdict.notes] }, options);
}

function emit(solution: Solution): Report {
  const projects = solution.projects.filter(({ config }) => config.fileNames.length > 0 && !config.options.noEmit);
  if (projects.length === 0) {
    throw new Error(`${shown(solution.path)} sets "noEmit", so there is nothing to build. Use "onceward check".`);
  }
  const errors = projects.flatMap(({ program }) => program.emit().diagnostics);
  const methods = solution.analyses.flatMap((analysis) => analysis.methods);
  return { errors, notes: errors.length > 0 ? [] : [`Built, with ${counted(methods.length, "annotated method")}.`] };
}
