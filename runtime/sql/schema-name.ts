/** Narrow enough to stand in a quoted identifier, a string and a function body without escaping. */
export const SCHEMA_NAME = /^[A-Za-z0-9_-]{1,63}$/;

export function quoteSchema(name: string): string {
  return `"${name}"`;
}
