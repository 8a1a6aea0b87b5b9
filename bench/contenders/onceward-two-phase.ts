import { configure, managedTransaction, ResourceTransaction } from "onceward";
import { postgres } from "onceward/postgres";
import { type Contender, MAX_CONNECTIONS, type Result, type Work } from "../harness/contender.js";

const transactions = managedTransaction();

class Transfers {
  constructor(private readonly work: Work) {}

  @ResourceTransaction
  async record(id: string): Promise<Result> {
    const current = transactions.get();
    await current.write("source", id, "dispatched");
    await current.write("destination", id, "received");
    return await this.work();
  }
}

export const transfer: Contender = async ({ url, participantUrls = [] }, work) => {
  const [store, source, destination] = [url, ...participantUrls].map((connectionString) =>
    postgres({ connectionString, max: MAX_CONNECTIONS }),
  );
  await configure({
    store,
    resourceTransactions: { default: { coordinator: store, participants: { source, destination } } },
  });
  const transfers = new Transfers(work);
  return (id) => transfers.record(id);
};
