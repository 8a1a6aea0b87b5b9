/** Released, so never to be edited: a test compares it with the release's. docs/postgres-schema.md gives its reasons. */
export const version1 = (schema: string): string => `do $$ begin
  if to_regnamespace('${schema}') is null then create schema ${schema}; end if;
end $$;

create table ${schema}.installation (
  is_only_row boolean primary key default true constraint has_one_row check (is_only_row),
  id uuid not null default gen_random_uuid(),
  version integer not null default 0
);
insert into ${schema}.installation default values;

create type ${schema}.record_state as enum ('running', 'staked', 'completed', 'failed', 'unknown');

create table ${schema}.records (
  id uuid primary key,
  owner uuid not null,
  fingerprint uuid,
  started_at timestamptz not null,
  expires_at timestamptz not null,
  purge_at timestamptz,
  state ${schema}.record_state not null,
  scope text not null,
  namespace text,
  tenant text,
  key text,
  stake jsonb,
  payload bytea
);
create index records_purge_at on ${schema}.records (purge_at) where purge_at is not null;

-- The default compression costs more time than the writes that it saves.
do $$ begin
  alter table ${schema}.records alter column payload set compression lz4;
exception when feature_not_supported then
  alter table ${schema}.records alter column payload set storage external;
end $$;

create function ${schema}.claim(
  ids uuid[], fingerprints uuid[], owners uuid[], leases float8[], ttls float8[],
  scopes text[], namespaces text[], tenants text[], keys text[]
) returns table (id uuid, state text, owner uuid, fingerprint uuid, payload text)
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan set jit = off as $$
#variable_conflict use_column
declare
  moment timestamptz := clock_timestamp();
  standing integer;
  share integer := 2097152 / nullif(cardinality(ids), 1);
begin
  return query
  select r.id, case when r.state = 'staked' then 'running'
      when r.state = 'running' and r.namespace is not null and r.expires_at <= moment then 'unknown'
      else r.state::text end,
    case when r.state = 'running' then r.owner end, r.fingerprint,
    case when r.state in ('completed', 'failed') then case when octet_length(r.payload) > share then 'withheld' else case when substr(r.payload, 1, 1) = '=' and getdatabaseencoding() = 'UTF8'
      then convert_from(r.payload, 'UTF8') else encode(r.payload, 'hex') end end end
  from ${schema}.records r
  where r.id = any(ids) and not (r.expires_at <= moment and (r.state not in ('running', 'staked') or r.purge_at <= moment
      or (r.purge_at <> 'infinity' and r.fingerprint is not distinct from fingerprints[array_position(ids, r.id)])));
  get diagnostics standing = row_count;
  if standing = cardinality(ids) then return; end if;

  if current_setting('synchronous_commit') = 'off' then
    perform set_config('synchronous_commit', 'on', true);
  end if;
  return query
  insert into ${schema}.records as r (id, owner, fingerprint, started_at, expires_at, purge_at, state, scope, namespace, tenant, key, payload)
  select w.id, w.owner, w.fingerprint, moment, moment + w.lease * interval '1 ms',
    case when w.namespace is null then moment + (w.lease + w.ttl) * interval '1 ms' else 'infinity' end,
    'running', w.scope, w.namespace, w.tenant, w.key, null
  from (
    select unnest(ids), unnest(fingerprints), unnest(owners), unnest(leases), unnest(ttls),
      unnest(scopes), unnest(namespaces), unnest(tenants), unnest(keys)
  ) w (id, fingerprint, owner, lease, ttl, scope, namespace, tenant, key)
  where case
    when standing > 0 and (select not (r.expires_at <= moment and (r.state not in ('running', 'staked') or r.purge_at <= moment
      or (r.purge_at <> 'infinity' and r.fingerprint is not distinct from w.fingerprint))) from ${schema}.records r where r.id = w.id)
    then false
    else pg_try_advisory_xact_lock(uuid_hash_extended(w.id, hashtext('${schema}'))) end
  order by w.id
  on conflict (id) do update set owner = excluded.owner, fingerprint = excluded.fingerprint, started_at = excluded.started_at, expires_at = excluded.expires_at, purge_at = excluded.purge_at, state = excluded.state, scope = excluded.scope, namespace = excluded.namespace, tenant = excluded.tenant, key = excluded.key, payload = excluded.payload
  where (r.expires_at <= moment and (r.state not in ('running', 'staked') or r.purge_at <= moment
      or (r.purge_at <> 'infinity' and r.fingerprint is not distinct from excluded.fingerprint)))
  returning r.id, null::text, null::uuid, null::uuid, null::text;
end $$;

create function ${schema}.renew(ids uuid[], owners uuid[], leases float8[]) returns setof uuid
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan set jit = off as $$
declare moment timestamptz := clock_timestamp();
begin
  if current_setting('synchronous_commit') = 'off' then
    perform set_config('synchronous_commit', 'on', true);
  end if;
  return query
  update ${schema}.records r set (expires_at, purge_at) = (
    select w.until, r.purge_at + (w.until - r.expires_at)
    from (select moment + leases[array_position(owners, r.owner)] * interval '1 ms') w (until)
  )
  where r.id = any(ids) and r.owner = any(owners) and r.state in ('running', 'staked')
  returning r.owner;
end $$;

-- Gives the owners that were shut out. A null ttl keeps the record for good.
create function ${schema}.complete(ids uuid[], owners uuid[], states ${schema}.record_state[], ttls float8[], payloads bytea[])
returns setof uuid
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan set jit = off as $$
declare
  moment timestamptz := clock_timestamp();
  completed integer;
begin
  if current_setting('synchronous_commit') = 'off' then
    perform set_config('synchronous_commit', 'on', true);
  end if;
  update ${schema}.records r set stake = null, (state, payload, expires_at, purge_at) = (
    select states[i], payloads[i], coalesce(moment + ttls[i] * interval '1 ms', 'infinity'),
      case when ttls[i] is not null then greatest(nullif(r.purge_at, 'infinity'), moment + ttls[i] * interval '1 ms')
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
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan set jit = off as $$
begin
  if current_setting('synchronous_commit') = 'off' then
    perform set_config('synchronous_commit', 'on', true);
  end if;
  delete from ${schema}.records r where r.id = any(ids) and r.owner = any(owners) and r.state in ('running', 'staked');
end $$;

-- A staked record has its result, but stays closed until a two-phase decision says whether that result stands.
create function ${schema}.stake(ids uuid[], owners uuid[], stakes text[], payloads bytea[]) returns setof uuid
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan set jit = off as $$
begin
  if current_setting('synchronous_commit') = 'off' then
    perform set_config('synchronous_commit', 'on', true);
  end if;
  return query
  update ${schema}.records r set state = 'staked', purge_at = 'infinity', (stake, payload) = (
    select stakes[i]::jsonb || jsonb_build_object('at', extract(epoch from clock_timestamp())), payloads[i]
    from (select array_position(owners, r.owner) offset 0) w (i)
  )
  where r.id = any(ids) and r.owner = any(owners) and r.state in ('running', 'staked')
  returning r.owner;
end $$;

create function ${schema}.settle_stake(transaction_id text, is_committed boolean) returns void
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan set jit = off as $$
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
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan set jit = off as $$
begin
  update ${schema}.records r set owner = new_owner, state = 'running'
  where r.id = wanted and r.owner = attempt
    and (r.state = 'unknown' or (r.state = 'running' and r.expires_at <= clock_timestamp()));
  if not found then
    return exists (select from ${schema}.records r where r.id = wanted and r.owner = new_owner);
  elsif new_state = 'released' then
    -- Expired, not deleted, so that a repeat still finds new_owner.
    if current_setting('synchronous_commit') = 'off' then
    perform set_config('synchronous_commit', 'on', true);
  end if;
    update ${schema}.records r
    set state = 'unknown', payload = null, expires_at = '-infinity', purge_at = clock_timestamp() + interval '1 minute'
    where r.id = wanted;
  else
    perform ${schema}.complete(array[wanted], array[new_owner], array[new_state::${schema}.record_state], array[ttl], array[new_payload]);
  end if;
  return true;
end $$;

create function ${schema}.claim(
  new_id uuid, new_fingerprint uuid, new_owner uuid, new_lease float8, new_ttl float8,
  new_scope text, new_namespace text, new_tenant text, new_key text,
  out id uuid, out state text, out owner uuid, out fingerprint uuid, out payload text
) language plpgsql set enable_seqscan = off as $$
#variable_conflict use_column
declare
  moment timestamptz := clock_timestamp();
  is_replay boolean;
begin
  select r.state = 'completed' and r.expires_at > moment, r.id, 'completed', r.fingerprint, case when substr(r.payload, 1, 1) = '=' and getdatabaseencoding() = 'UTF8'
      then convert_from(r.payload, 'UTF8') else encode(r.payload, 'hex') end
  into is_replay, id, state, fingerprint, payload
  from ${schema}.records r where r.id = new_id;
  if is_replay then return; end if;

  if not found then
    if current_setting('synchronous_commit') = 'off' then
    perform set_config('synchronous_commit', 'on', true);
  end if;
    insert into ${schema}.records (id, owner, fingerprint, started_at, expires_at, purge_at, state, scope, namespace, tenant, key, payload)
    select new_id, new_owner, new_fingerprint, moment, moment + new_lease * interval '1 ms',
    case when new_namespace is null then moment + (new_lease + new_ttl) * interval '1 ms' else 'infinity' end,
    'running', new_scope, new_namespace, new_tenant, new_key, null
    where pg_try_advisory_xact_lock(uuid_hash_extended(new_id, hashtext('${schema}')))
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
language plpgsql set enable_seqscan = off as $$
declare moment timestamptz := clock_timestamp();
begin
  if current_setting('synchronous_commit') = 'off' then
    perform set_config('synchronous_commit', 'on', true);
  end if;
  update ${schema}.records set state = new_state, payload = new_payload, expires_at = moment + ttl * interval '1 ms'
  where id = wanted and owner = attempt and purge_at >= moment + ttl * interval '1 ms' and purge_at <> 'infinity';
  if found then return null; end if;
  return (select ${schema}.complete(array[wanted], array[attempt], array[new_state], array[ttl], array[new_payload]));
end $$;

create function ${schema}.claim_joined(wanted uuid, wanted_fingerprint uuid, idle_limit text, out id uuid, out state text, out owner uuid, out fingerprint uuid, out payload text)
language plpgsql set enable_seqscan = off as $$
#variable_conflict use_column
declare
  moment timestamptz := clock_timestamp();
  is_locked boolean := pg_try_advisory_xact_lock(uuid_hash_extended(wanted, hashtext('${schema}')));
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
    select r.id, case when r.state = 'staked' then 'running'
      when r.state = 'running' and r.namespace is not null and r.expires_at <= moment then 'unknown'
      else r.state::text end,
    case when r.state = 'running' then r.owner end, r.fingerprint,
    case when r.state in ('completed', 'failed') then case when substr(r.payload, 1, 1) = '=' and getdatabaseencoding() = 'UTF8'
      then convert_from(r.payload, 'UTF8') else encode(r.payload, 'hex') end end into id, state, owner, fingerprint, payload
    from ${schema}.records r
    where r.id = wanted and not (r.expires_at <= moment and (r.state not in ('running', 'staked') or r.purge_at <= moment
      or (r.purge_at <> 'infinity' and r.fingerprint is not distinct from wanted_fingerprint)));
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
  if current_setting('synchronous_commit') = 'off' then
    perform set_config('synchronous_commit', 'on', true);
  end if;
  insert into ${schema}.records as r (id, owner, fingerprint, started_at, expires_at, purge_at, state, scope, namespace, tenant, key, payload) values (
    new_id, new_owner, new_fingerprint, now(), coalesce(moment + ttl * interval '1 ms', 'infinity'), moment + ttl * interval '1 ms',
    new_state, new_scope, new_namespace, new_tenant, new_key, new_payload
  ) on conflict (id) do nothing;
  if found then return; end if;
  insert into ${schema}.records as r (id, owner, fingerprint, started_at, expires_at, purge_at, state, scope, namespace, tenant, key, payload) values (
    new_id, new_owner, new_fingerprint, now(), coalesce(moment + ttl * interval '1 ms', 'infinity'), moment + ttl * interval '1 ms',
    new_state, new_scope, new_namespace, new_tenant, new_key, new_payload
  ) on conflict (id) do update set owner = excluded.owner, fingerprint = excluded.fingerprint, started_at = excluded.started_at, expires_at = excluded.expires_at, purge_at = excluded.purge_at, state = excluded.state, scope = excluded.scope, namespace = excluded.namespace, tenant = excluded.tenant, key = excluded.key, payload = excluded.payload
  where (r.expires_at <= moment and (r.state not in ('running', 'staked') or r.purge_at <= moment
      or (r.purge_at <> 'infinity' and r.fingerprint is not distinct from excluded.fingerprint)));
  if not found then
    raise serialization_failure using message = 'another call completed a key that this transaction had claimed';
  end if;
end $$;

create function ${schema}.purge(most integer) returns integer
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan set jit = off as $$
declare
  moment timestamptz := clock_timestamp();
  purged integer;
begin
  delete from ${schema}.records where ctid = any(array(
    select ctid from ${schema}.records where purge_at <= moment order by purge_at limit most for update skip locked
  ));
  get diagnostics purged = row_count;
  return purged;
end $$;

create type ${schema}.verdict as enum ('commit', 'abort', 'presumed-abort');

create table ${schema}.decisions (
  id uuid primary key,
  decided_at timestamptz not null,
  confirmed_at timestamptz,
  verdict ${schema}.verdict not null,
  policy text not null,
  tenant text,
  sites jsonb not null
);
create index decisions_confirmed_at on ${schema}.decisions (policy, confirmed_at) where verdict <> 'presumed-abort';

-- Gives the ids that are committed. A repeat writes nothing, but what it reads was flushed before it could be seen.
create function ${schema}.decide(ids uuid[], verdicts ${schema}.verdict[], policies text[], tenants text[], site_lists text[])
returns setof uuid
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan set jit = off as $$
begin
  if current_setting('synchronous_commit') = 'off' then
    perform set_config('synchronous_commit', 'on', true);
  end if;
  insert into ${schema}.decisions
  select w.id, clock_timestamp(), case when w.verdict = 'abort' then clock_timestamp() end,
    w.verdict, w.policy, w.tenant, w.sites::jsonb
  from (select unnest(ids), unnest(verdicts), unnest(policies), unnest(tenants), unnest(site_lists))
    w (id, verdict, policy, tenant, sites)
  order by w.id
  on conflict (id) do nothing;
  return query select d.id from ${schema}.decisions d where d.id = any(ids) and d.verdict = 'commit';
end $$;

-- Branches are prepared and records staked before their decision, so those that a later survey did not find are done.
create function ${schema}.tidy_decisions(tag text, surveyed_at timestamptz, reached jsonb, pending uuid[], most integer)
returns boolean
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan set jit = off as $$
declare
  confirmed integer;
  dropped integer;
begin
  update ${schema}.decisions set confirmed_at = clock_timestamp() where id = any(array(
    select id from ${schema}.decisions
    where policy = tag and confirmed_at is null and verdict = 'commit'
      and decided_at < surveyed_at and sites <@ reached and id <> all(pending)
    limit most for update skip locked
  ));
  get diagnostics confirmed = row_count;
  delete from ${schema}.decisions where id = any(array(
    select id from ${schema}.decisions
    where policy = tag and confirmed_at < surveyed_at - interval '7 days' and verdict <> 'presumed-abort'
    limit most for update skip locked
  ));
  get diagnostics dropped = row_count;
  return most in (confirmed, dropped);
end $$;

create table ${schema}.resources (
  id uuid primary key,
  tenant text,
  key text not null,
  value text not null
);

create function ${schema}.read_resource(wanted uuid) returns text
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan set jit = off as $$
declare stored text;
begin
  loop
    select value into stored from ${schema}.resources where id = wanted for update;
    if found then return stored; end if;
    insert into ${schema}.resources (id, key, value) values (wanted, '', '') on conflict (id) do nothing;
    if found then
      delete from ${schema}.resources where id = wanted;
      return null;
    end if;
  end loop;
end $$;

create function ${schema}.delete_resource(wanted uuid) returns void
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan set jit = off as $$
begin
  if ${schema}.read_resource(wanted) is not null then
    delete from ${schema}.resources where id = wanted;
  end if;
end $$;`;
