import { configure, Idempotent, JdbcTransaction, managedConnection } from "onceward";
import { postgres } from "onceward/postgres";
import { type Contender, MAX_CONNECTIONS, type Result, type Setup, type Work } from "../harness/contender.js";
import { createInvoices, insertInvoice, type Shop } from "./invoices.js";

const connections = managedConnection<Shop>();

class Invoices {
  constructor(private readonly work: Work) {}

  @JdbcTransaction
  async write(orderId: string): Promise<Result> {
    await insertInvoice(connections.get(), orderId);
    return await this.work();
  }

  @JdbcTransaction
  @Idempotent({ key: "#orderId", codec: "json" })
  async writeOnce(orderId: string): Promise<Result> {
    await insertInvoice(connections.get(), orderId);
    return await this.work();
  }
}

async function start({ url }: Setup, work: Work): Promise<Invoices> {
  await createInvoices(url);
  await configure({ store: postgres({ connectionString: url, max: MAX_CONNECTIONS }) });
  return new Invoices(work);
}

export const transaction: Contender = async (setup, work) => {
  const invoices = await start(setup, work);
  return (orderId) => invoices.write(orderId);
};

export const joined: Contender = async (setup, work) => {
  const invoices = await start(setup, work);
  return (orderId) => invoices.writeOnce(orderId);
};
