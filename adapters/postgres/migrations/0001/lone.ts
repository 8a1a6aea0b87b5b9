import {
  ANSWER_OUTPUTS,
  afterMs,
  BE_DURABLE,
  newLease,
  PAYLOAD_TEXT,
  PINNED_LOOKUPS,
  RECORD_COLUMNS,
  tryLock,
} from "./fragments.js";

/**
 * `claim` and `complete` for a call that has no batch to share. Starting up the statements over arrays is most of
 * what such a call costs, so these take the plainest cases by themselves, and hand every other to those.
 */
export const lone = (schema: string): string => `
create function ${schema}.claim(
  new_id uuid, new_fingerprint uuid, new_owner uuid, new_lease float8, new_ttl float8,
  new_scope text, new_namespace text, new_tenant text, new_key text,
  ${ANSWER_OUTPUTS}
) ${PINNED_LOOKUPS} as $$
#variable_conflict use_column
declare
  moment timestamptz := clock_timestamp();
  is_replay boolean;
begin
  select r.state = 'completed' and r.expires_at > moment, r.id, 'completed', r.fingerprint, ${PAYLOAD_TEXT}
  into is_replay, id, state, fingerprint, payload
  from ${schema}.records r where r.id = new_id;
  if is_replay then return; end if;

  if not found then
    ${BE_DURABLE}
    insert into ${schema}.records (${RECORD_COLUMNS})
    select ${newLease("new_")}
    where ${tryLock(schema, "new_id")}
    on conflict (id) do nothing;
    if found then
      id := new_id;
      return;
    end if;
  end if;

  select * into id, state, owner, fingerprint, payload from ${schema}.claim(
    array[new_id], array[new_fingerprint], array[new_owner], array[new_lease], array[new_ttl],
    array[new_scope], array[new_namespace], array[new_tenant], array[new_key]
  );
end $$;

create function ${schema}.complete(wanted uuid, attempt uuid, new_state ${schema}.record_state, ttl float8, new_payload bytea)
returns uuid
${PINNED_LOOKUPS} as $$
declare moment timestamptz := clock_timestamp();
begin
  ${BE_DURABLE}
  update ${schema}.records set state = new_state, payload = new_payload, expires_at = ${afterMs("ttl")}
  where id = wanted and owner = attempt and purge_at >= ${afterMs("ttl")} and purge_at <> 'infinity';
  if found then return null; end if;
  return (select ${schema}.complete(array[wanted], array[attempt], array[new_state], array[ttl], array[new_payload]));
end $$;`;
