const MAX_CAUSES = 50;

/** Where query builders, ORMs and Node keep the error that they have wrapped. */
const LINKS = ["cause", "original", "parent", "driverError", "nativeError", "errors", "meta", "driverAdapterError"];

/** Whether an error, or any that it wraps, passes `test`. */
export function someCause(error: unknown, test: (link: Readonly<Record<string, unknown>>) => boolean): boolean {
  const links = new Set<unknown>([error]);
  for (const link of links) {
    if (typeof link !== "object" || link === null) continue;
    const fields = link as Record<string, unknown>;
    if (test(fields)) return true;
    for (const inner of LINKS.flatMap((name) => fields[name])) if (links.size < MAX_CAUSES) links.add(inner);
  }
  return false;
}
