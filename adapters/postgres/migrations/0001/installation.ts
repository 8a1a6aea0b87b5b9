/** CREATE SCHEMA IF NOT EXISTS would need the right to create one even where an administrator has done so. */
export const installation = (schema: string): string => `
do $$ begin
  if to_regnamespace('${schema}') is null then create schema ${schema}; end if;
end $$;

create table ${schema}.installation (
  is_only_row boolean primary key default true constraint has_one_row check (is_only_row),
  id uuid not null default gen_random_uuid(),
  version integer not null default 0
);
insert into ${schema}.installation default values;`;
