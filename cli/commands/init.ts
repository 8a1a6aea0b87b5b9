import { faultsOfConfig } from "../../transformer/workspace/configs.js";
import { addEntry } from "../init/add-entry.js";
import { adviceFor } from "../init/advice.js";
import { toolchainOf } from "../init/toolchain.js";
import { printReport } from "../report.js";
import { ScopeHistory } from "../scopes/scope-history.js";
import { type ProjectOption, Solution, shown } from "../solution.js";

export function init(options: ProjectOption): void {
  const solution = new Solution(options);
  const { ts, workspace } = solution;
  const configs = workspace.configs.withReferences(solution.path);
  const errors = configs.flatMap(faultsOfConfig);
  if (errors.length > 0) {
    printReport(ts, { errors, notes: ["Nothing was changed."] }, {});
    return;
  }

  // One that only lists references compiles nothing.
  const compiling = configs.filter(({ fileNames, projectReferences }) => fileNames.length > 0 || !projectReferences);
  for (const { path } of compiling.toSorted((one, other) => one.files.length - other.files.length)) {
    const isAdded = addEntry(ts, workspace.configs.get(path));
    console.log(isAdded ? `Added the transformer to ${shown(path)}.` : `${shown(path)} already has the transformer.`);
    // The next one may extend this one.
    workspace.refresh();
  }
  for (const note of new ScopeHistory(solution).save({ forgetsLost: false })) console.log(note);

  const project = shown(solution.path) === "tsconfig.json" ? "" : ` ${forShell(shown(solution.path))}`;
  for (const [instruction, ...lines] of adviceFor(toolchainOf(ts, solution.path), project, configs.length > 1)) {
    console.log(`\n${instruction}\n${lines.map((line) => `  ${line}`).join("\n")}`);
  }
}

function forShell(path: string): string {
  return /^[\w./\\@-]+$/.test(path) ? path : `'${path.replaceAll("'", String.raw`'\''`)}'`;
}
