import { PINNED_PLANS } from "./fragments.js";

/** Locking the rows tests them again, so one that was taken over a moment ago is spared. It waits for nobody. */
export const purge = (schema: string): string => `
create function ${schema}.purge(most integer) returns integer
${PINNED_PLANS} as $$
declare
  moment timestamptz := clock_timestamp();
  purged integer;
begin
  delete from ${schema}.records where id = any(array(
    select id from ${schema}.records where purge_at <= moment order by purge_at limit most for update skip locked
  ));
  get diagnostics purged = row_count;
  return purged;
end $$;`;
