import { configure, Deduplicated, type IdempotencyKey, Idempotent } from "onceward";
import { memory } from "onceward/memory";
import { postgres } from "onceward/postgres";
import { type Contender, type Result, sampleResult, type Work } from "../harness/contender.js";

class Payments {
  constructor(private readonly work: Work) {}

  @Idempotent({ key: "#command.id", codec: "json" })
  async settle(command: { id: string }): Promise<Result> {
    return await this.work();
  }

  @Deduplicated
  async cancel(_commandId: IdempotencyKey, _order: Result): Promise<Result> {
    return await this.work();
  }
}

export const idempotent: Contender = async ({ url }, work) => {
  await configure({ store: postgres({ connectionString: url }) });
  const payments = new Payments(work);
  return (id) => payments.settle({ id });
};

export const inMemory: Contender = async (_setup, work) => {
  await configure({ store: memory() });
  const payments = new Payments(work);
  return (id) => payments.settle({ id });
};

export const plainFunction: Contender = async ({ url }, work) => {
  const runtime = await configure({ store: postgres({ connectionString: url }) });
  return (key) => runtime.execute({ scope: "settle", key, ttl: "PT24H", codec: "json" }, work);
};

export const deduplicated: Contender = async ({ url, argumentBytes = 1000, isInMemory }, work) => {
  await configure({ store: isInMemory ? memory() : postgres({ connectionString: url }) });
  const payments = new Payments(work);
  const order = sampleResult(argumentBytes);
  return (id) => payments.cancel(id, order);
};
