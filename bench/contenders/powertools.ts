import {
  IdempotencyConfig,
  IdempotencyItemAlreadyExistsError,
  makeIdempotent,
} from "@aws-lambda-powertools/idempotency";
import { CachePersistenceLayer } from "@aws-lambda-powertools/idempotency/cache";
import type { CacheClient } from "@aws-lambda-powertools/idempotency/cache/types";
import { BasePersistenceLayer, type IdempotencyRecord } from "@aws-lambda-powertools/idempotency/persistence";
import { createClient } from "@redis/client";
import type { Call, Contender, Work } from "../harness/contender.js";

/** The least that a persistence layer can do. It keeps each result as it is, where Onceward encodes a copy. */
class MapLayer extends BasePersistenceLayer {
  readonly #records = new Map<string, IdempotencyRecord>();

  protected async _getRecord(key: string): Promise<IdempotencyRecord> {
    return this.#records.get(key) as IdempotencyRecord;
  }

  protected async _putRecord(record: IdempotencyRecord): Promise<void> {
    const existing = this.#records.get(record.idempotencyKey);
    if (existing) throw new IdempotencyItemAlreadyExistsError("The key is taken.", existing);
    this.#records.set(record.idempotencyKey, record);
  }

  protected async _updateRecord(record: IdempotencyRecord): Promise<void> {
    this.#records.set(record.idempotencyKey, record);
  }

  protected async _deleteRecord(record: IdempotencyRecord): Promise<void> {
    this.#records.delete(record.idempotencyKey);
  }
}

function protect(persistenceStore: BasePersistenceLayer, work: Work): Call {
  const config = new IdempotencyConfig({ eventKeyJmesPath: "id", expiresAfterSeconds: 86_400 });
  config.registerLambdaContext({ getRemainingTimeInMillis: () => 30_000 } as never);
  const settle = makeIdempotent((_command: { id: string }) => work(), { persistenceStore, config });
  return (id) => settle({ id });
}

export const onRedis: Contender = async ({ redisPort }, work) => {
  const client = await createClient({ socket: { host: "127.0.0.1", port: redisPort } }).connect();
  return protect(new CachePersistenceLayer({ client: client as unknown as CacheClient }), work);
};

export const inMemory: Contender = async (_setup, work) => protect(new MapLayer(), work);
