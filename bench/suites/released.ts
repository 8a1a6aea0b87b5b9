import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { compileWith } from "../../test/harness/compile-with.js";
import { freshDatabase } from "../../test/harness/database.js";
import { ROOT } from "../../test/harness/paths.js";
import { releasedBuild } from "../../test/harness/released.js";
import { Arena, type Entry } from "../harness/arena.js";
import { importing, takeTurns } from "../harness/builders.js";
import type { Samples } from "../harness/samples.js";
import type { Bench, Suite } from "../harness/suite.js";
import { labelOf, RUNTIME_PATHS, type RuntimePath } from "./runtime-paths.js";

const SOURCES = ["bench/harness/worker.ts", "bench/contenders/onceward*.ts", "bench/contenders/http"];
const IMPORT_LABEL = "Import time, with pg";
const IMPORTS_PER_ROUND = 4;

/** This checkout's build against the released one, or another. Each compiles the same contenders for itself. */
export const released: Suite = async (bench) => {
  const { against, only = /./, rounds } = bench;
  const paths = RUNTIME_PATHS.map((path) => ({
    ...path,
    loads: path.loads.filter((load) => only.test(labelOf(path, load))),
  })).filter(({ loads }) => loads.length > 0);
  if (paths.length === 0 && !only.test(IMPORT_LABEL)) {
    const labels = RUNTIME_PATHS.flatMap((path) => path.loads.map((load) => labelOf(path, load)));
    throw new Error(`No row matches ${only}. The rows are:\n${[...labels, IMPORT_LABEL].join("\n")}`);
  }

  const rival = against ? builtCheckout(against) : await releasedBuild();
  const table: unknown[][] = [["", "This build", against ?? "Released", "Ratio, above 1 is better", "Range"]];
  const add = (cells: unknown[]): void => {
    table.push(cells);
    // A whole run takes many minutes.
    console.error(cells.join(" | "));
  };

  const compiled = paths.length > 0 ? await Promise.all([ROOT, rival].map((build) => compileWith(build, SOURCES))) : [];
  for (const path of paths) {
    const [ours, theirs] = await Promise.all(compiled.map((out) => entryFor(bench, path, out)));
    await using arena = await Arena.open(bench, { ours, theirs });
    for (const load of path.loads) {
      const figures = await arena.race(load);
      const unit = load.kind === "burst" || load.kind === "steady" ? "ms" : "/s";
      add(row(labelOf(path, load), unit, figures.ours, figures.theirs));
    }
  }
  if (only.test(IMPORT_LABEL)) {
    await using ourImports = await importing(true);
    await using theirImports = await importing(true, rival);
    const [ours, theirs] = await takeTurns([ourImports, theirImports], rounds * IMPORTS_PER_ROUND, 1);
    add(row(IMPORT_LABEL, "ms", ours, theirs));
  }
  return { table };
};

function builtCheckout(folder: string): string {
  if (existsSync(join(folder, "dist"))) return resolve(folder);
  throw new Error(`${resolve(folder)} is not a built checkout. Run \`npm run build\` there.`);
}

async function entryFor({ cluster }: Bench, path: RuntimePath, out: string): Promise<Entry> {
  const { contender, setup, processes, participants = 0 } = path;
  const participantUrls = await Promise.all(Array.from({ length: participants }, () => freshDatabase(cluster.url)));
  return { contender, processes, setup: { ...setup, participantUrls }, script: join(out, "bench/harness/worker.js") };
}

function row(label: string, unit: "ms" | "/s", ours: Samples, theirs: Samples): unknown[] {
  const ratios = unit === "ms" ? theirs.over(ours) : ours.over(theirs);
  const range = [Math.min(...ratios.values), Math.max(...ratios.values)].map((ratio) => ratio.toFixed(2));
  return [label, `${ours} ${unit}`, `${theirs} ${unit}`, ratios.times, range.join(" to ")];
}
