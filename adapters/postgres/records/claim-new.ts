import { IS_DURABLE, tryKeyLock } from "../sql/fragments.js";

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
 * Claims keys that are likely to be new, and gives the owners of those that were: a command tag may count a skipped
 * row. It reads nothing first and takes nothing over, so `claim` must follow for the rest. It needs no order, since it
 * locks no row that another statement can see, and no function, since its plan is the same for a table of any size.
 * The benchmark loses over 5% without it.
 */
export function claimNew(schema: string, shape: "lone" | "arrays"): string {
  const values = PARAMETERS.map(([name, type], index) =>
    shape === "lone" ? `$${index + 1}::${type} as ${name}` : `unnest($${index + 1}::${type}[]) as ${name}`,
  );
  return `/* claim new */ insert into ${schema}.records
      (id, owner, fingerprint, started_at, expires_at, purge_at, state, scope, namespace, tenant, key)
    select id, owner, fingerprint, moment, moment + lease * interval '1 ms',
      case when namespace is null then moment + (lease + ttl) * interval '1 ms' else 'infinity' end,
      'running', scope, namespace, tenant, key
    from (select statement_timestamp() as moment, ${values.join(", ")}) wanted
    where ${IS_DURABLE} and ${tryKeyLock(schema, "id")}
    on conflict (id) do nothing
    returning owner`;
}
