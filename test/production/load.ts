import { Deduplicated, IdempotencyKey, Idempotent, JdbcTransaction } from "onceward";

/** Bodies that cost nothing, so that a load falls on the library alone. */
export class Load {
  runs = 0;

  @Idempotent({ key: "#id", codec: "json" })
  async idempotent(id: number): Promise<number> {
    return this.#run(id);
  }

  @Deduplicated
  async deduplicated(@IdempotencyKey id: string): Promise<number> {
    return this.#run(Number(id));
  }

  @JdbcTransaction
  @Idempotent({ key: "#id", codec: "json" })
  async joined(id: number): Promise<number> {
    return this.#run(id);
  }

  @Idempotent({ key: "#id" })
  async failing(id: number): Promise<void> {
    throw new RangeError(String(id));
  }

  #run(id: number): number {
    this.runs++;
    return id;
  }
}
