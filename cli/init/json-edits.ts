import type ts from "typescript";

type Container = ts.ObjectLiteralExpression | ts.ArrayLiteralExpression;

/** The file's text with `member` last in an object or a list, laid out like its neighbours. Nothing else moves. */
export function withMember(file: ts.JsonSourceFile, container: Container, member: string): string {
  const { text } = file;
  const members: ts.NodeArray<ts.Node> = "properties" in container ? container.properties : container.elements;
  const last = members.at(-1);
  const closer = container.end - 1;
  // Past any comment that follows the last member.
  const end = text.slice(0, closer).trimEnd().length;
  const lineBreak = /\r\n?|\n/.exec(text.slice(end, closer))?.[0];

  let added = (last ? " " : "") + member;
  if (lineBreak) {
    const step = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
    added = lineBreak + (last ? indentAt(text, last.getStart(file)) : indentAt(text, closer) + step) + member;
  }
  if (members.hasTrailingComma) return `${text.slice(0, end)}${added},${text.slice(end)}`;
  const comma = last?.end ?? end;
  return `${text.slice(0, comma)}${last ? "," : ""}${text.slice(comma, end)}${added}${text.slice(end)}`;
}

export function withValue(file: ts.JsonSourceFile, node: ts.Node, value: string): string {
  return file.text.slice(0, node.getStart(file)) + value + file.text.slice(node.end);
}

/** JSON on one line, spaced as formatters leave it. */
export function inline(value: unknown): string {
  return JSON.stringify(value, null, 1)
    .replace(/(?<=\[)\n *|\n *(?=\])/g, "")
    .replace(/\n */g, " ");
}

function indentAt(text: string, position: number): string {
  const line =
    text
      .slice(0, position)
      .split(/[\r\n]/)
      .at(-1) ?? "";
  return line.slice(0, line.length - line.trimStart().length);
}
