/** JavaScript for plain data. Text stays text, whatever it holds. */
export function printData(data: unknown): string {
  if (typeof data !== "object" || data === null) {
    return JSON.stringify(data).replace(/[\u2028\u2029]/g, (separator) => `\\u${separator.charCodeAt(0).toString(16)}`);
  }
  let fields = "";
  for (const [name, value] of Object.entries(data)) if (value !== undefined) fields += `, ${name}: ${printData(value)}`;
  return `{${fields.slice(1)} }`;
}

export function unusedName(preferred: string, isTaken: (name: string) => boolean): string {
  let name = preferred;
  for (let suffix = 2; isTaken(name); suffix++) name = `${preferred}${suffix}`;
  return name;
}
