const TOKEN = new RegExp(
  [
    String.raw`[ \t\n\r\f\v]+|--[^\n\r]*`,
    String.raw`(?<comment>/\*)`,
    String.raw`(?<quote>[eE]?'|"|\$(?:[a-zA-Z_\x80-\uffff][\w\x80-\uffff]*)?\$)`,
    String.raw`(?<word>[\w\x80-\uffff$]+|[^])`,
  ].join("|"),
  "y",
);
const COMMENT_EDGE = /\/\*|\*\//g;
/** A string that goes on after a line break keeps its backslash escapes. */
const ESCAPE_OR_QUOTE = /\\[\s\S]|''|'(?:[ \t\f\v]*(?:--[^\n\r]*)?[\n\r])+[ \t\f\v]*'|'/g;

/**
 * Splits SQL into statements, and those into tokens, as PostgreSQL's lexer would. Words are in lower case, a quoted
 * name keeps its quotes, and a string keeps only its opening quote, so that no text can pass for a keyword.
 */
export function tokenize(sql: string): string[][] {
  let tokens: string[] = [];
  const statements = [tokens];
  for (let position = 0; position < sql.length; ) {
    TOKEN.lastIndex = position;
    const { comment, quote, word } = TOKEN.exec(sql)?.groups ?? {};
    const start = position;
    position = TOKEN.lastIndex;
    if (comment) {
      position = endOfComment(sql, position);
    } else if (quote) {
      position = endOfQuote(sql, position, quote);
      tokens.push(quote === '"' ? sql.slice(start, position) : "'");
    } else if (word === ";") {
      tokens = [];
      statements.push(tokens);
    } else if (word) {
      tokens.push(word.toLowerCase());
    }
  }
  return statements.filter((statement) => statement.length > 0);
}

function endOfComment(sql: string, from: number): number {
  COMMENT_EDGE.lastIndex = from;
  for (let depth = 1; depth > 0; ) {
    const edge = COMMENT_EDGE.exec(sql);
    if (!edge) return sql.length;
    depth += edge[0] === "/*" ? 1 : -1;
  }
  return COMMENT_EDGE.lastIndex;
}

function endOfQuote(sql: string, from: number, opening: string): number {
  if (/^e'/i.test(opening)) {
    ESCAPE_OR_QUOTE.lastIndex = from;
    for (let match = ESCAPE_OR_QUOTE.exec(sql); match; match = ESCAPE_OR_QUOTE.exec(sql)) {
      if (match[0] === "'") return ESCAPE_OR_QUOTE.lastIndex;
    }
    return sql.length;
  }
  // A doubled quote reads as two quoted runs side by side, which hide the same text.
  const closing = sql.indexOf(opening, from);
  return closing === -1 ? sql.length : closing + opening.length;
}
