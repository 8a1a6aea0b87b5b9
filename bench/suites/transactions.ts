import { Arena } from "../harness/arena.js";
import { callersLabel, type Suite } from "../harness/suite.js";

export const transactions: Suite = async (bench) => {
  await using arena = await Arena.open(bench, {
    plain: { contender: "onceward-transactions#transaction" },
    kysely: { contender: "kysely#transaction" },
    inContext: { contender: "kysely#inAsyncContext" },
    joined: { contender: "onceward-transactions#joined" },
    dbos: { contender: "dbos#inserting" },
  });
  const table: unknown[][] = [["", "Onceward", "Against", "Its speed", "Ratio"]];
  for (const callers of [1, 64]) {
    const { plain, kysely, inContext, joined, dbos } = await arena.race({ kind: "first", callers });
    const { joined: replays } = await arena.race({ kind: "replay", callers }, ["joined"]);
    for (const [label, ours, against, theirs] of [
      ["`@JdbcTransaction`", plain, "Kysely's `transaction()`", kysely],
      ["`@JdbcTransaction`", plain, "The same, in an `AsyncLocalStorage`", inContext],
      ["Joined first calls", joined, "`@JdbcTransaction` alone", plain],
      ["Joined first calls", joined, "DBOS", dbos],
      ["Joined replays", replays, "`@JdbcTransaction` alone", plain],
    ] as const) {
      table.push([`${label}, ${callersLabel(callers)}`, ours, against, theirs, ours.over(theirs).times]);
    }
  }
  return { table };
};
