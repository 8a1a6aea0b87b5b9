/** JavaScript for plain data. Text stays text, whatever it holds. */
export function printData(data: unknown): string {
  if (typeof data !== "object" || data === null) {
    return JSON.stringify(data).replaceAll("\u2028", "\\u2028").replaceAll("\u2029", "\\u2029");
  }
  const entries = Object.entries(data).filter(([, value]) => value !== undefined);
  return `{ ${entries.map(([name, value]) => `${name}: ${printData(value)}`).join(", ")} }`;
}

export function unusedName(preferred: string, isTaken: (name: string) => boolean): string {
  let name = preferred;
  for (let suffix = 2; isTaken(name); suffix++) name = `${preferred}${suffix}`;
  return name;
}
