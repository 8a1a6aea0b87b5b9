import { PINNED_PLANS } from "./fragments.js";

/**
 * Locking the rows tests them again, so one that was taken over a moment ago is spared. It waits for nobody. A locked
 * row cannot move, and finding it again by its id would take longer than all the rest.
 */
export const purge = (schema: string): string => `
create function ${schema}.purge(most integer) returns integer
${PINNED_PLANS} as $$
declare
  moment timestamptz := clock_timestamp();
  purged integer;
begin
  delete from ${schema}.records where ctid = any(array(
    select ctid from ${schema}.records where purge_at <= moment order by purge_at limit most for update skip locked
  ));
  get diagnostics purged = row_count;
  return purged;
end $$;`;
