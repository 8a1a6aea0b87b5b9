import {
  ANSWER_COLUMNS,
  answerWith,
  BE_DURABLE,
  isReplaceable,
  newLease,
  PAYLOAD_TEXT,
  PINNED_PLANS,
  RECORD_COLUMNS,
  REPLACE_RECORD,
  tryLock,
} from "./fragments.js";

/** Under the default `work_mem`, past which the server would spool the reply to disk. */
const MAX_REPLY_BYTES = 2 << 20;

/** Stands for a payload that is over its share of a batch's reply. A claim that is sent alone always gets it. */
export const WITHHELD = "withheld";

/**
 * Gives the records that stand, and then takes the rest. It reads first, so a replay locks and writes nothing.
 *
 * - A key that another transaction is claiming is skipped, so one open joined transaction cannot stall a batch.
 * - A takeover tests the row again under its lock: the old owner may have completed since the read.
 * - Rows are taken in order of id, as in every statement here, so that two batches cannot deadlock.
 */
export const claim = (schema: string): string => `
create function ${schema}.claim(
  ids uuid[], fingerprints uuid[], owners uuid[], leases float8[], ttls float8[],
  scopes text[], namespaces text[], tenants text[], keys text[]
) returns table (${ANSWER_COLUMNS})
${PINNED_PLANS} as $$
#variable_conflict use_column
declare
  moment timestamptz := clock_timestamp();
  standing integer;
  share integer := ${MAX_REPLY_BYTES} / nullif(cardinality(ids), 1);
begin
  return query
  select r.id, ${answerWith(`case when octet_length(r.payload) > share then '${WITHHELD}' else ${PAYLOAD_TEXT} end`)}
  from ${schema}.records r
  where r.id = any(ids) and not ${isReplaceable("fingerprints[array_position(ids, r.id)]")};
  get diagnostics standing = row_count;
  if standing = cardinality(ids) then return; end if;

  ${BE_DURABLE}
  return query
  insert into ${schema}.records as r (${RECORD_COLUMNS})
  select ${newLease("w.")}
  from (
    select unnest(ids), unnest(fingerprints), unnest(owners), unnest(leases), unnest(ttls),
      unnest(scopes), unnest(namespaces), unnest(tenants), unnest(keys)
  ) w (id, fingerprint, owner, lease, ttl, scope, namespace, tenant, key)
  where case
    when standing > 0 and (select not ${isReplaceable("w.fingerprint")} from ${schema}.records r where r.id = w.id)
    then false
    else ${tryLock(schema, "w.id")} end
  order by w.id
  on conflict (id) do update set ${REPLACE_RECORD}
  where ${isReplaceable("excluded.fingerprint")}
  returning r.id, null::text, null::uuid, null::uuid, null::text;
end $$;`;
