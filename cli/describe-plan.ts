import type { AnnotatedMethod } from "../transformer/analysis/method.js";

/** A line for each annotation, with what the build fixed. What is left out takes the configured default. */
export function describePlan({ plan, endpoint, key }: AnnotatedMethod): string[] {
  const { format, name, origin, ...route } = endpoint ?? {};
  const parts = {
    "@Idempotent endpoint": endpoint && route,
    "@Idempotent": plan?.idempotent && { key: key?.source, ...plan.idempotent },
    "@Deduplicated": plan?.deduplicated,
    "@JdbcTransaction": plan?.transaction,
    "@ResourceTransaction": plan?.resourceTransaction,
  };
  return Object.entries(parts).flatMap(([annotation, fields]) => {
    if (!fields) return [];
    const given = Object.entries(fields).filter(([, value]) => value !== undefined);
    return `${annotation}  ${given.map(([field, value]) => `${field}: ${describeValue(field, value)}`).join(", ")}`;
  });
}

const UNITS = [
  ["h", 3_600_000],
  ["min", 60_000],
  ["s", 1000],
] as const;

function describeValue(field: string, value: unknown): string {
  if (typeof value !== "number" || field === "keyIndex") return JSON.stringify(value);
  const [unit, size] = UNITS.find(([, each]) => value >= each && value % each === 0) ?? ["ms", 1];
  return `${value / size} ${unit}`;
}
