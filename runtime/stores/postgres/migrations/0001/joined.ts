import {
  ANSWER,
  ANSWER_COLUMNS,
  afterMs,
  BE_DURABLE,
  isReplaceable,
  PINNED_PLANS,
  RECORD_COLUMNS,
  REPLACE_RECORD,
  tryLock,
} from "./fragments.js";

/**
 * A joined claim is the key's advisory lock, which ends with the transaction, and the record is written once, with
 * COMMIT. `claim_joined` gives no row when it has the key. The shortest lease bounds the transaction's idle time.
 *
 * Above READ COMMITTED the snapshot may be older than the lock, so a read could miss a record. There an insert probes
 * for it instead: one that meets a row which the snapshot cannot see fails with 40001. Unlike a read, it also takes no
 * predicate lock, which under SERIALIZABLE would make unrelated keys conflict.
 */
export const joined = (schema: string): string => `
create function ${schema}.claim_joined(wanted uuid, wanted_fingerprint uuid, idle_limit text)
returns table (${ANSWER_COLUMNS})
${PINNED_PLANS} as $$
#variable_conflict use_column
declare
  moment timestamptz := clock_timestamp();
  is_locked boolean := ${tryLock(schema, "wanted")};
  is_absent boolean := false;
begin
  if is_locked and current_setting('transaction_isolation') in ('repeatable read', 'serializable') then
    insert into ${schema}.records (id, owner, started_at, expires_at, purge_at, state, scope)
    values (wanted, wanted, '-infinity', '-infinity', '-infinity', 'running', '')
    on conflict (id) do nothing;
    is_absent := found;
  end if;
  if not is_absent then
    return query
    select r.id, ${ANSWER}
    from ${schema}.records r
    where r.id = wanted and not ${isReplaceable("wanted_fingerprint")};
    if found then return; end if;
  end if;

  if not is_locked then
    id := wanted;
    return next;
  elsif idle_limit is not null and coalesce(
    nullif(current_setting('idle_in_transaction_session_timeout'), '0')::interval > (idle_limit || 'ms')::interval, true
  ) then
    idle_limit := set_config('idle_in_transaction_session_timeout', idle_limit, true);
  end if;
end $$;

-- An autonomous owner whose lease had run out may have completed meanwhile. Then this fails, and COMMIT with it.
create function ${schema}.complete_joined(
  ids uuid[], fingerprints uuid[], owners uuid[], states ${schema}.record_state[], ttls float8[], payloads bytea[],
  scopes text[], namespaces text[], tenants text[], keys text[]
) returns void
language plpgsql as $$
declare moment timestamptz := clock_timestamp();
begin
  ${BE_DURABLE}
  for i in 1 .. cardinality(ids) loop
    insert into ${schema}.records as r (${RECORD_COLUMNS})
    values (
      ids[i], owners[i], fingerprints[i], now(), coalesce(${afterMs("ttls[i]")}, 'infinity'), ${afterMs("ttls[i]")},
      states[i], scopes[i], namespaces[i], tenants[i], keys[i], payloads[i]
    )
    on conflict (id) do update set ${REPLACE_RECORD}
    where ${isReplaceable("excluded.fingerprint")};
    if not found then
      raise serialization_failure using message = 'another call completed a key that this transaction had claimed';
    end if;
  end loop;
end $$;`;
