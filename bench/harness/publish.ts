import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../../test/harness/paths.js";
import { drawCharts } from "./chart.js";
import type { Report } from "./suite.js";

const PAGE = join(ROOT, "docs/performance.md");

export function markdownTable({ table: [heading, ...rows] }: Report): string {
  const rule = heading.map((_, column) => (column === 0 ? "---" : "---:"));
  return [heading, rule, ...rows].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}

/** Replaces what stands between `<!-- name -->` and `<!-- /name -->` on the performance page. */
export function publishText(name: string, text: string): void {
  const page = readFileSync(PAGE, "utf8");
  const slot = new RegExp(`(<!-- ${name} -->).*?(<!-- /${name} -->)`, "s");
  if (!slot.test(page)) throw new Error(`${PAGE} has no place for "${name}".`);
  writeFileSync(
    PAGE,
    page.replace(slot, (_, open, close) => `${open}\n${text}\n${close}`),
  );
}

export function publish(name: string, report: Report): void {
  publishText(name, markdownTable(report));
  if (report.charts) writeFileSync(join(ROOT, `docs/performance-${name}.svg`), drawCharts(report.charts));
}
