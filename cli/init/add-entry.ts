import { isUtf8 } from "node:buffer";
import { readFileSync, writeFileSync } from "node:fs";
import type ts from "typescript";
import type { Compiler } from "../../transformer/compiler.js";
import type { Config } from "../../transformer/workspace/configs.js";
import { shown } from "../solution.js";
import { inline, withMember, withValue } from "./json-edits.js";

const ENTRY = { name: "onceward/transformer", transform: "onceward/transformer", transformProgram: true };

type Plugin = Readonly<Record<string, unknown>> | null;

const isOurs = (plugin: Plugin) => plugin?.name === ENTRY.name || plugin?.transform === ENTRY.transform;
const isWhole = (plugin: Plugin) => Object.entries(ENTRY).every(([name, value]) => plugin?.[name] === value);

/** Gives a tsconfig file the transformer's entry, unless it has or inherits it. Says if it had to. */
export function addEntry(ts: Compiler, { path, options }: Config): boolean {
  const plugins = (options.plugins ?? []) as unknown as Plugin[];
  if (plugins.some(isWhole)) return false;
  const bytes = readFileSync(path);
  if (!isUtf8(bytes)) {
    const entry = `"plugins": ${inline([ENTRY])}`;
    throw new Error(`${shown(path)} is not UTF-8. Save it as that, or add this to its compilerOptions:\n  ${entry}`);
  }
  writeFileSync(path, edited(ts, ts.parseJsonText(path, bytes.toString()), plugins));
  return true;
}

function edited(ts: Compiler, file: ts.JsonSourceFile, plugins: readonly Plugin[]): string {
  const mended = { ...plugins.find(isOurs), ...ENTRY };
  // A file's own list replaces the one that it would inherit, so a new list repeats that one.
  const list = [...plugins.filter((plugin) => !isOurs(plugin)), mended];
  const root = file.statements[0]?.expression;
  if (!root) return `${file.text}\n${inline({ compilerOptions: { plugins: list } })}\n`;

  let node: ts.Expression = root;
  for (const [name, value] of [
    ["compilerOptions", { plugins: list }],
    ["plugins", list],
  ] as const) {
    const parent = node as ts.ObjectLiteralExpression;
    const property = parent.properties.findLast((one) => (one.name as ts.StringLiteral).text === name);
    if (!property) return withMember(file, parent, `"${name}": ${inline(value)}`);
    node = (property as ts.PropertyAssignment).initializer;
    if (node.kind === ts.SyntaxKind.NullKeyword) return withValue(file, node, inline(value));
  }
  const written = node as ts.ArrayLiteralExpression;
  const partial = written.elements.find((element) =>
    isOurs(ts.parseConfigFileTextToJson(file.fileName, element.getText(file)).config),
  );
  return partial ? withValue(file, partial, inline(mended)) : withMember(file, written, inline(ENTRY));
}
