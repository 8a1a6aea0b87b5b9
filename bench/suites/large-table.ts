import { freshDatabase, query } from "../../test/harness/database.js";
import { Arena } from "../harness/arena.js";
import { KIND_LABELS, KINDS, type Suite } from "../harness/suite.js";

const RECORDS = 5_000_000;
const EXPIRED = 1_000_000;

/** Both processes start on an empty table, and cache their plans there, before one table is filled. */
export const largeTable: Suite = async (bench) => {
  const url = await freshDatabase(bench.cluster.url);
  const contender = "onceward#idempotent";
  await using arena = await Arena.open(bench, { large: { contender, setup: { url } }, empty: { contender } });
  await arena.race({ kind: "first", callers: 1 });
  await query(
    url,
    `insert into onceward.records (id, owner, started_at, expires_at, purge_at, state, scope, payload)
     select gen_random_uuid(), gen_random_uuid(), now(), expiry, expiry, 'completed', 'Payments.settle', repeat('x', 200)::bytea
     from generate_series(-${EXPIRED}, ${RECORDS}) n, lateral (select now() + sign(n)::int * interval '1 day' + n * interval '1 ms') e (expiry)`,
  );
  await query(url, "vacuum analyze onceward.records");

  const countExpired = async (): Promise<number> =>
    Number((await query(url, "select count(*) from onceward.records where purge_at < now()"))[0].count);
  const table: unknown[][] = [["64 callers", "5 million records", "Empty table", "Ratio", "Purged meanwhile"]];
  for (const kind of KINDS) {
    const before = await countExpired();
    const { large, empty } = await arena.race({ kind, callers: 64 });
    const purged = before - (await countExpired());
    if (purged === 0) throw new Error("The purge did not run during the measurement.");
    table.push([KIND_LABELS[kind], large, empty, large.over(empty).times, purged.toLocaleString("en")]);
  }
  return { table };
};
