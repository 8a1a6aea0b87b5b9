/**
 * - `expires_at` ends the lease of a running record, and the life of a settled one.
 * - `purge_at` is set at the claim, late enough for most completions to leave it, and so its index, alone. It is
 *   'infinity' while only an outcome can settle the record, which also makes those records quick to list, and null
 *   on one that is kept for good.
 * - `namespace`, `tenant` and `key` are kept only for `@Deduplicated`, whose unknown outcomes an operator must find.
 */
export const records = (schema: string): string => `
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
end $$;`;
