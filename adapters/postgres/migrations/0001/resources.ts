import { PINNED_PLANS } from "./fragments.js";

/**
 * The text values of a two-phase participant. To lock an absent key, a read inserts a row and deletes it again:
 * other inserts wait for that row's transaction all the same. Unlike advisory locks, it fills no shared table.
 */
export const resources = (schema: string): string => `
create table ${schema}.resources (
  id uuid primary key,
  tenant text,
  key text not null,
  value text not null
);

create function ${schema}.read_resource(wanted uuid) returns text
${PINNED_PLANS} as $$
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
${PINNED_PLANS} as $$
begin
  if ${schema}.read_resource(wanted) is not null then
    delete from ${schema}.resources where id = wanted;
  end if;
end $$;`;
