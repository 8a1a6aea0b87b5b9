import { BE_DURABLE, PINNED_PLANS } from "./fragments.js";

/**
 * The two-phase decisions of a coordinator. A commit gets `confirmed_at` once all its `sites` have applied it, and a
 * row is dropped a week after that. A presumed abort never gets one: its owner may be paused, and must find the abort
 * however late it wakes to write its commit.
 */
export const decisions = (schema: string): string => `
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
${PINNED_PLANS} as $$
begin
  ${BE_DURABLE}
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
${PINNED_PLANS} as $$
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
end $$;`;
