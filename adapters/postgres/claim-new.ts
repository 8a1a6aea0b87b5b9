import { newLease, RECORD_COLUMNS, tryLock } from "./migrations/0001/fragments.js";

/** As `claim` takes them. */
const PARAMETERS = Object.entries({
  id: "uuid",
  fingerprint: "uuid",
  owner: "uuid",
  lease: "float8",
  ttl: "float8",
  scope: "text",
  namespace: "text",
  tenant: "text",
  key: "text",
});

/**
 * Claims keys that are likely to be new. It reads nothing first and takes nothing over, so where it inserts fewer rows
 * than it was given, `claim` must follow. It needs no order, since it locks no row that another statement can see, and
 * no function, since its plan is the same for a table of any size.
 */
export function claimNew(schema: string, shape: "lone" | "arrays"): string {
  const values = PARAMETERS.map(([name, type], index) =>
    shape === "lone" ? `$${index + 1}::${type} as ${name}` : `unnest($${index + 1}::${type}[]) as ${name}`,
  );
  return `/* claim new */ insert into ${schema}.records (${RECORD_COLUMNS})
    select ${newLease("w.")}
    from (select statement_timestamp() as moment, ${values.join(", ")}) w
    where (select current_setting('synchronous_commit') <> 'off' or set_config('synchronous_commit', 'on', true) = 'on')
      and ${tryLock(schema, "w.id")}
    on conflict (id) do nothing`;
}
