import { configure, managedClient, managedTransaction, ResourceTransaction, withTenant } from "onceward";
import { postgres } from "onceward/postgres";

class TwoPhaseWriter {
  @ResourceTransaction({ policy: "pair" })
  async write(): Promise<void> {
    await managedTransaction("pair").get().write("only", "secret-key", "secret-value");
  }
}

/** Makes the runtime send each kind of statement, and gives what came back. All data has "secret" in it. */
export async function sendEachStatement(connectionString: string): Promise<unknown[]> {
  const store = postgres({ connectionString });
  const resourceTransactions = { pair: { coordinator: store, participants: { only: store } } };
  const runtime = await configure({ store, resourceTransactions });

  const values: unknown[] = [];
  for (const completion of ["autonomous", "join-transaction"] as const) {
    const options = { scope: "traced", key: `secret-key-${completion}`, completion };
    const call = () => runtime.execute(options, () => "secret-result");
    const run = completion === "autonomous" ? call : () => runtime.transaction("default", call);
    values.push((await run()).value, (await run()).value);
  }
  await runtime.transaction("default", async () => {
    values.push((await managedClient().get().query("select 1 as one")).rows[0].one);
  });
  await withTenant("secret-tenant", () => new TwoPhaseWriter().write());

  // A statement that fails, and then none at all, which a failed transaction takes too.
  const { session } = await (store as any).begin([{ text: "begin" }]);
  await session.send([{ text: "select 1 / 0" }]).catch((error) => values.push(error.code));
  values.push(await session.send([]));
  await session.send([{ text: "rollback" }]);
  session.release();

  await runtime.close();
  return values;
}
