import { printable } from "../../transformer/wording.js";

type Cell = string | number | Date | undefined;

export type Columns<Row> = Readonly<Record<string, (row: Row) => Cell>>;

/** Keys and tenants come from clients. None may drive a terminal, or pass for the escaped form of another. */
function literal(text: string): string {
  return printable(text.replaceAll("\\", "\\\\"));
}

function printJson(value: unknown): void {
  console.log(printable(JSON.stringify(value, (_name, each) => each ?? null)));
}

/** Prints `sentence` for people, or else `data` for scripts. */
export function printResult({ json }: { readonly json?: boolean }, data: object, sentence: string): void {
  if (json) printJson(data);
  else console.log(literal(sentence));
}

/** Prints a table for people, or else the rows for scripts. */
export function printRows<Row>(
  { json }: { readonly json?: boolean },
  rows: readonly Row[],
  columns: Columns<Row>,
  whenEmpty: string,
): void {
  if (json || rows.length === 0) printResult({ json }, rows, whenEmpty);
  else console.log(table(rows, columns));
}

function table<Row>(rows: readonly Row[], columns: Columns<Row>): string {
  const padded = Object.entries(columns).map(([heading, read]) => {
    const cells = [heading, ...rows.map((row) => textOf(read(row)))];
    const width = cells.reduce((widest, cell) => Math.max(widest, cell.length), 0);
    const isNumeric = rows.every((row) => typeof read(row) === "number");
    return cells.map((cell) => (isNumeric ? cell.padStart(width) : cell.padEnd(width)));
  });
  const line = (_: unknown, index: number): string => padded.map((cells) => cells[index]).join("  ");
  return Array.from({ length: rows.length + 1 }, line)
    .map((text) => text.trimEnd())
    .join("\n");
}

function textOf(cell: Cell): string {
  if (cell instanceof Date) return cell.toISOString().replace(/\.\d+/, "");
  return typeof cell === "number" ? cell.toLocaleString("en") : literal(cell ?? "-");
}
