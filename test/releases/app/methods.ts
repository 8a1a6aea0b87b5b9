import { sql } from "kysely";
import { Deduplicated, IdempotencyKey, Idempotent, JdbcTransaction, managedConnection } from "onceward";

/** Stands for a body's work, and gives a text that no other run gives. */
export type Work = () => Promise<string>;

const MAX_RESULT_BYTES = 200_000;

const connections = managedConnection();

export class CardRefused extends Error {
  constructor(readonly reference: string) {
    super(`Refused as ${reference}`);
  }
}

/** What the methods need of `configure`. */
export const OPTIONS = {
  maxResultBytes: MAX_RESULT_BYTES,
  codecs: {
    link: { encode: (url: URL) => url.href, decode: (bytes: Uint8Array) => new URL(Buffer.from(bytes).toString()) },
    hex: {
      encode: (hex: string) => Buffer.from(hex, "hex"),
      decode: (bytes: Uint8Array) => Buffer.from(bytes).toString("hex"),
    },
  },
  deduplication: { default: { finalErrors: [CardRefused] }, inTransaction: { effects: "transactional" as const } },
};

export function richValue(text: string) {
  return {
    text: `${text} é😀\\x00\0`,
    at: new Date(86_400_000),
    cents: 2n ** 70n,
    rates: new Map([["eur", [1.5, Number.NaN]]]),
    tags: new Set(["b", "a"]),
    bytes: Buffer.from([0, 255]),
    nothing: null,
  };
}

export class EveryRecord {
  constructor(readonly work: Work) {}

  @Idempotent({ key: "#_key" })
  async nothing(_key: string): Promise<void> {
    await this.work();
  }

  @Idempotent({ key: "#_order.user + ':' + #_order.id", codec: "json" })
  async json(_order: { user: number; id: string }): Promise<{ run: string; lines: (string | null)[] }> {
    return { run: await this.work(), lines: ["é😀\\x00\0", null] };
  }

  @Idempotent({ key: "#_key", codec: "structured" })
  async structured(_key: string): Promise<ReturnType<typeof richValue>> {
    return richValue(await this.work());
  }

  @Idempotent({ key: "#_key", codec: "link" })
  async textCodec(_key: string): Promise<URL> {
    return new URL(await this.work(), "https://reports.example/");
  }

  @Idempotent({ key: "#_key", codec: "hex" })
  async binaryCodec(_key: string): Promise<string> {
    return `00ff${Buffer.from(await this.work()).toString("hex")}`;
  }

  @Idempotent({ key: "#_key", codec: "json" })
  async large(_key: string): Promise<string> {
    return (await this.work()).padEnd(MAX_RESULT_BYTES / 2, "x");
  }

  @Idempotent({ key: "#_key", codec: "json" })
  async tooLarge(_key: string): Promise<string> {
    return (await this.work()).padEnd(MAX_RESULT_BYTES * 2, "x");
  }

  @JdbcTransaction()
  @Idempotent({ key: "#key", codec: "json", completion: "join-transaction" })
  async joined(key: string): Promise<string> {
    return await this.writeRow(key);
  }

  @Deduplicated()
  async deduplicated(@IdempotencyKey _key: string, _order: unknown): Promise<ReturnType<typeof richValue>> {
    return richValue(await this.work());
  }

  @Deduplicated()
  async finalError(@IdempotencyKey _key: string): Promise<void> {
    throw new CardRefused(await this.work());
  }

  @Deduplicated()
  async unknown(@IdempotencyKey _key: string): Promise<string> {
    await this.work();
    throw new Error("The bank hung up.");
  }

  @JdbcTransaction()
  @Deduplicated({ policy: "inTransaction" })
  async transactional(@IdempotencyKey key: string, _order: unknown): Promise<string> {
    return await this.writeRow(key);
  }

  private async writeRow(key: string): Promise<string> {
    await sql`insert into writes (key) values (${key})`.execute(connections.get());
    return await this.work();
  }
}
