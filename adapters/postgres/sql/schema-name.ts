/** `configure` admits only names that need no escaping. */
export function quoteSchema(name: string): string {
  return `"${name}"`;
}
