import { afterMs, BE_DURABLE, PINNED_PLANS } from "./fragments.js";

/**
 * Every change to a claimed record is fenced by its owner, a random token, so an attempt that has been taken over
 * changes nothing. None is a join: an index scan over `ids` is the only plan, and it locks rows in order of id.
 */
export const settle = (schema: string): string => `
create function ${schema}.renew(ids uuid[], owners uuid[], leases float8[]) returns setof uuid
${PINNED_PLANS} as $$
declare moment timestamptz := clock_timestamp();
begin
  ${BE_DURABLE}
  return query
  update ${schema}.records r set (expires_at, purge_at) = (
    select w.until, r.purge_at + (w.until - r.expires_at)
    from (select ${afterMs("leases[array_position(owners, r.owner)]")}) w (until)
  )
  where r.id = any(ids) and r.owner = any(owners) and r.state in ('running', 'staked')
  returning r.owner;
end $$;

-- Gives the owners that were shut out. A null ttl keeps the record for good.
create function ${schema}.complete(ids uuid[], owners uuid[], states ${schema}.record_state[], ttls float8[], payloads bytea[])
returns setof uuid
${PINNED_PLANS} as $$
declare
  moment timestamptz := clock_timestamp();
  completed integer;
begin
  ${BE_DURABLE}
  update ${schema}.records r set stake = null, (state, payload, expires_at, purge_at) = (
    select states[i], payloads[i], coalesce(${afterMs("ttls[i]")}, 'infinity'),
      case when ttls[i] is not null then greatest(nullif(r.purge_at, 'infinity'), ${afterMs("ttls[i]")})
        when states[i] = 'unknown' then 'infinity' end
    from (select array_position(owners, r.owner) offset 0) w (i)
  )
  where r.id = any(ids) and r.owner = any(owners);
  get diagnostics completed = row_count;
  if completed < cardinality(ids) then
    return query select unnest(owners) except select r.owner from ${schema}.records r where r.id = any(ids);
  end if;
end $$;

create function ${schema}.release(ids uuid[], owners uuid[]) returns void
${PINNED_PLANS} as $$
begin
  ${BE_DURABLE}
  delete from ${schema}.records r where r.id = any(ids) and r.owner = any(owners) and r.state in ('running', 'staked');
end $$;

-- A staked record has its result, but stays closed until a two-phase decision says whether that result stands.
create function ${schema}.stake(ids uuid[], owners uuid[], stakes text[], payloads bytea[]) returns setof uuid
${PINNED_PLANS} as $$
begin
  ${BE_DURABLE}
  return query
  update ${schema}.records r set state = 'staked', purge_at = 'infinity', (stake, payload) = (
    select stakes[i]::jsonb || jsonb_build_object('at', extract(epoch from clock_timestamp())), payloads[i]
    from (select array_position(owners, r.owner) offset 0) w (i)
  )
  where r.id = any(ids) and r.owner = any(owners) and r.state in ('running', 'staked')
  returning r.owner;
end $$;

create function ${schema}.settle_stake(transaction_id text, is_committed boolean) returns void
${PINNED_PLANS} as $$
declare r record;
begin
  for r in
    select * from ${schema}.records
    where purge_at = 'infinity' and state = 'staked' and stake ->> 'transactionId' = transaction_id
    order by id for update
  loop
    if is_committed then
      perform ${schema}.complete(array[r.id], array[r.owner], '{completed}', array[(r.stake ->> 'ttl')::float8], array[r.payload]);
    elsif r.namespace is not null then
      perform ${schema}.complete(array[r.id], array[r.owner], '{unknown}', '{null}', '{null}');
    else
      perform ${schema}.release(array[r.id], array[r.owner]);
    end if;
  end loop;
end $$;

-- Acts only on that same attempt, and only while it is unknown. A repeat after a lost reply knows itself by new_owner.
create function ${schema}.reconcile(wanted uuid, attempt uuid, new_owner uuid, new_state text, ttl float8, new_payload bytea)
returns boolean
${PINNED_PLANS} as $$
begin
  update ${schema}.records r set owner = new_owner, state = 'running'
  where r.id = wanted and r.owner = attempt
    and (r.state = 'unknown' or (r.state = 'running' and r.expires_at <= clock_timestamp()));
  if not found then
    return exists (select from ${schema}.records r where r.id = wanted and r.owner = new_owner);
  elsif new_state = 'released' then
    -- Expired, not deleted, so that a repeat still finds new_owner.
    ${BE_DURABLE}
    update ${schema}.records r
    set state = 'unknown', payload = null, expires_at = '-infinity', purge_at = clock_timestamp() + interval '1 minute'
    where r.id = wanted;
  else
    perform ${schema}.complete(array[wanted], array[new_owner], array[new_state::${schema}.record_state], array[ttl], array[new_payload]);
  end if;
  return true;
end $$;`;
