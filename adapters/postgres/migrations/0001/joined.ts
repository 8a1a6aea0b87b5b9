import {
  ANSWER,
  ANSWER_OUTPUTS,
  afterMs,
  BE_DURABLE,
  isReplaceable,
  PINNED_LOOKUPS,
  RECORD_COLUMNS,
  REPLACE_RECORD,
  tryLock,
} from "./fragments.js";

/**
 * A joined claim is the key's advisory lock, which ends with the transaction, and the record is written once, with
 * COMMIT. `claim_joined` gives no id when it has the key. The shortest lease bounds the transaction's idle time.
 *
 * Above READ COMMITTED the snapshot may be older than the lock, so a read could miss a record. There an insert probes
 * for it instead: one that meets a row which the snapshot cannot see fails with 40001. Unlike a read, it also takes no
 * predicate lock, which under SERIALIZABLE would make unrelated keys conflict.
 */
export const joined = (schema: string): string => `
create function ${schema}.claim_joined(wanted uuid, wanted_fingerprint uuid, idle_limit text, ${ANSWER_OUTPUTS})
${PINNED_LOOKUPS} as $$
#variable_conflict use_column
declare
  moment timestamptz := clock_timestamp();
  is_locked boolean := ${tryLock(schema, "wanted")};
  is_present boolean;
begin
  if is_locked and current_setting('transaction_isolation') in ('repeatable read', 'serializable') then
    insert into ${schema}.records (id, owner, started_at, expires_at, purge_at, state, scope)
    values (wanted, wanted, '-infinity', '-infinity', '-infinity', 'running', '')
    on conflict (id) do nothing;
    is_present := not found;
  else
    perform from ${schema}.records where id = wanted;
    is_present := found;
  end if;
  if is_present then
    select r.id, ${ANSWER} into id, state, owner, fingerprint, payload
    from ${schema}.records r
    where r.id = wanted and not ${isReplaceable("wanted_fingerprint")};
    if found then return; end if;
  end if;

  if not is_locked then
    id := wanted;
  elsif idle_limit is not null and coalesce(
    nullif(current_setting('idle_in_transaction_session_timeout'), '0')::interval > (idle_limit || 'ms')::interval, true
  ) then
    idle_limit := set_config('idle_in_transaction_session_timeout', idle_limit, true);
  end if;
end $$;

-- An autonomous owner whose lease had run out may have completed meanwhile. Then this fails, and COMMIT with it.
create function ${schema}.complete_joined(
  new_id uuid, new_fingerprint uuid, new_owner uuid, new_state ${schema}.record_state, ttl float8, new_payload bytea,
  new_scope text, new_namespace text, new_tenant text, new_key text
) returns void
language plpgsql as $$
declare moment timestamptz := clock_timestamp();
begin
  ${BE_DURABLE}
  ${insertSettled(schema)} do nothing;
  if found then return; end if;
  ${insertSettled(schema)} do update set ${REPLACE_RECORD}
  where ${isReplaceable("excluded.fingerprint")};
  if not found then
    raise serialization_failure using message = 'another call completed a key that this transaction had claimed';
  end if;
end $$;`;

/** Tried first without its update, which takes longer to set up than the insert takes to run. */
const insertSettled = (schema: string): string => `insert into ${schema}.records as r (${RECORD_COLUMNS}) values (
    new_id, new_owner, new_fingerprint, now(), coalesce(${afterMs("ttl")}, 'infinity'), ${afterMs("ttl")},
    new_state, new_scope, new_namespace, new_tenant, new_key, new_payload
  ) on conflict (id)`;
