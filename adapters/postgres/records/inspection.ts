import { randomUUID } from "node:crypto";
import type {
  InspectedRecord,
  Inspection,
  ScopeStatus,
  Settlement,
  UnknownFilter,
} from "../../../runtime/records/store.js";
import type { Server } from "../connection/server.js";
import { IS_DURABLE } from "../sql/fragments.js";
import type { Statement } from "../sql/statements.js";
import { bytes, numeral, readPayload } from "./columns.js";

const OBSERVED_STATE = `case when state = 'staked' then 'running'
  when state = 'running' and namespace is not null and expires_at <= statement_timestamp() then 'unknown'
  else state::text end`;

const IS_KEPT = `(expires_at > statement_timestamp()
  or (state in ('running', 'staked') and purge_at > statement_timestamp()))`;

export class PostgresInspection implements Inspection {
  readonly #server: Server;
  readonly #schema: string;
  readonly #table: string;

  constructor(server: Server, quotedSchema: string) {
    this.#server = server;
    this.#schema = quotedSchema;
    this.#table = `${quotedSchema}.records`;
  }

  async inspect(id: string): Promise<InspectedRecord | undefined> {
    return (await this.#select(`id = $1 and ${IS_KEPT}`, [id]))[0];
  }

  listUnknown(
    { namespace, only, olderThan }: UnknownFilter,
    afterId: string | undefined,
    limit: number,
  ): Promise<InspectedRecord[]> {
    // Sorting by the id's text keeps the planner off the primary key, which would walk every record.
    const condition = `purge_at = 'infinity' and namespace = $1 and ${OBSERVED_STATE} = 'unknown'
      and ($2 or tenant is not distinct from $3) and started_at <= clock_timestamp() - $4 * interval '1 ms'
      and id::text collate "C" > $5 order by id::text collate "C" limit ${limit}`;
    return this.#select(condition, [namespace, String(!only), only?.tenant ?? null, String(olderThan), afterId ?? ""]);
  }

  async countUnknown(): Promise<Map<string, number>> {
    const { rows } = await this.#server.execute({
      text: `select namespace, count(*) from ${this.#table}
        where purge_at = 'infinity' and namespace is not null and ${OBSERVED_STATE} = 'unknown' group by namespace`,
    });
    return new Map(rows.map(([namespace, count]) => [String(namespace), Number(count)]));
  }

  async summarize(): Promise<ScopeStatus[]> {
    const counts = ["running", "completed", "failed", "unknown"].map(
      (state) => `count(*) filter (where ${OBSERVED_STATE} = '${state}')`,
    );
    const text = `select scope, ${counts.join(", ")}, extract(epoch from min(started_at)) * 1000, sum(pg_column_size(payload))
      from ${this.#table} where ${IS_KEPT} group by scope order by scope collate "C"`;
    // A large table takes longer than the runtime's own connections wait for a reply.
    const session = await this.#server.acquire();
    const [reply] = await session.send([{ text }]).finally(() => session.release());
    return (reply?.rows ?? []).map(([scope, running, completed, failed, unknown, oldest, bytes]) => ({
      scope: String(scope),
      running: Number(running),
      completed: Number(completed),
      failed: Number(failed),
      unknown: Number(unknown),
      oldest: new Date(Number(oldest)),
      bytes: Number(bytes),
    }));
  }

  async reconcile(id: string, owner: string, { state, payload }: Settlement, ttl: number | null): Promise<boolean> {
    const { rows, isRepeat } = await this.#server.execute({
      text: `select ${this.#schema}.reconcile($1, $2, $3, $4, $5, $6)`,
      values: [id, owner, randomUUID(), state, numeral(ttl), bytes(payload)],
    });
    // The first commit may not have reached a synchronous standby, and a repeat only reads. A write waits until it has.
    if (isRepeat)
      await this.#server.execute({
        text: `update ${this.#table} set owner = owner where id = $1 and ${IS_DURABLE}`,
        values: [id],
      });
    return rows[0]?.[0] === "t";
  }

  async #select(condition: string, values: Statement["values"]): Promise<InspectedRecord[]> {
    const text = `select id, owner, ${OBSERVED_STATE}, namespace, tenant, scope, key, extract(epoch from started_at) * 1000,
      case when state in ('failed', 'unknown') then encode(payload, 'hex') end
      from ${this.#table} where ${condition}`;
    const { rows } = await this.#server.execute({ text, values });
    return rows.map(([id, owner, state, namespace, tenant, scope, key, startedAt, payload]) => ({
      id: String(id),
      owner: String(owner),
      state: state as InspectedRecord["state"],
      namespace: String(namespace),
      tenant: tenant ?? undefined,
      scope: String(scope),
      key: String(key),
      startedAt: new Date(Number(startedAt)),
      payload: readPayload(payload),
    }));
  }
}
