import { printMethod, type RenderedMethod, render } from "../../transformer/emit/render.js";
import { printable, quote, suggest } from "../../transformer/wording.js";
import { describePlan } from "../describe-plan.js";
import { type JsonOption, printReport } from "../report.js";
import { type ProjectOption, Solution, shown } from "../solution.js";

export function explain(name: string | undefined, options: ProjectOption & JsonOption): void {
  const solution = new Solution(options);
  const { ts, analyses } = solution;
  // A method with an error has no plan, and would be missing from the list.
  const errors = [...solution.configErrors, ...analyses.flatMap(({ diagnostics }) => diagnostics)];
  if (errors.length > 0) {
    printReport(ts, { errors }, options);
    return;
  }
  const all = analyses.flatMap((analysis) => render(ts, analysis)?.methods ?? []);
  const chosen = all.filter(({ method }) => name === undefined || method.name === name);
  if (name !== undefined && chosen.length === 0) {
    const names = all.map(({ method }) => method.name);
    throw new Error(
      printable(`No annotated method is named ${quote(name)}. ${suggest(name, names, "The project has")}`),
    );
  }
  if (options.json) console.log(JSON.stringify({ methods: chosen.map(asData) }, null, 2));
  else if (chosen.length === 0) console.log("No method is annotated.");
  else console.log(chosen.map((rendered) => asText(rendered, name !== undefined)).join("\n\n"));
}

function asData(rendered: RenderedMethod) {
  const { name, node, position, plan, endpoint } = rendered.method;
  return { name, file: shown(node.getSourceFile().fileName), ...position, plan, endpoint, code: printMethod(rendered) };
}

function asText(rendered: RenderedMethod, showsCode: boolean): string {
  const { name, file, line, column, code } = asData(rendered);
  const lines = [`${name}  ${file}:${line}:${column}`, ...describePlan(rendered.method).map((part) => `  ${part}`)];
  return [...lines, ...(showsCode ? ["", ...code.split(/\r?\n/)] : [])].map(printable).join("\n");
}
