import type { Pool } from "pg";
import { NotConfiguredError, StoreUnavailableError } from "../../../runtime/errors.js";
import { messageOf } from "../../../runtime/support/warn.js";
import type { Isolation } from "../../../runtime/transactions/driver.js";
import { isConflict, isRefusal, sqlState } from "../sql/sql-state.js";
import { BEGIN_READ_COMMITTED, COMMIT, type Reply, ROLLBACK, type Statement } from "../sql/statements.js";
import { UNKNOWN_STATEMENT } from "./round-trip.js";
import { type Cancel, Session, type SessionTools, SlowReplyError } from "./session.js";
import { StatementNames } from "./statement-names.js";

const MAX_ATTEMPTS = 3;
/** A connection that gives this may be to a primary that has been demoted. */
const READ_ONLY_SERVER = "25006";

const PROBE: Statement = {
  text: `select concat_ws(' ', extract(epoch from pg_postmaster_start_time()), current_database()),
           row(current_user, current_setting('search_path')), current_setting('default_transaction_isolation'),
           current_setting('role'), pg_backend_pid()`,
};

export interface Pools {
  readonly application: Pool;
  /** For claims and heartbeats, which must get through when every application connection is in a transaction. */
  readonly own: Pool;
  readonly cancel: Cancel;
  close(): Promise<void>;
}

/** Statements that take the runtime's role in a transaction, and go back to the one it had. */
interface RoleSwitch {
  readonly assume: Statement;
  readonly restore: Statement;
}

/** The connections to one database, whether remote or embedded. What it knows of that is set by `connect`. */
export abstract class Server {
  /** True of an embedded database: one session, in one process, and no time-outs. */
  abstract readonly isSingleSession: boolean;
  identity = "";
  defaultIsolation: Isolation = "read committed";
  profile = "";
  ownerRole: RoleSwitch = roleSwitch("none");
  #pools: (Pools & SessionTools) | undefined;

  protected abstract openPools(): Promise<Pools>;

  abstract assertSpareConnection(): void;

  /** The application's connections. */
  get pool(): Pool {
    return this.#open.application;
  }

  /** Whether a frequent statement is planned once for each connection, and not each time. */
  get keepsStatements(): boolean {
    return this.#pools?.names.isEnabled === true;
  }

  async connect(): Promise<void> {
    if (this.#pools) return;
    const names = new StatementNames();
    this.#pools = { ...(await this.openPools()), names };
    const { session, replies } = await this.#start(this.#open.own, [PROBE], true);
    session.release();
    const [identity, profile, isolation, role, serverPid] = replies[0]?.rows[0] ?? [];
    // A pooler greets its clients with a process id of its own making.
    names.isEnabled = Number(serverPid) === Reflect.get(session.client, "processID");
    this.identity = String(identity);
    this.defaultIsolation = isolation === "read uncommitted" ? "read committed" : (isolation as Isolation);
    this.profile = String(profile);
    this.ownerRole = roleSwitch(String(role));
  }

  async close(): Promise<void> {
    const pools = this.#pools;
    this.#pools = undefined;
    await pools?.close();
  }

  /** Takes one of the application's connections. */
  async acquire(): Promise<Session> {
    this.assertSpareConnection();
    return await Session.checkOut(this.pool, this.#open);
  }

  /** Takes one of the application's connections, and sends it statements that are safe to repeat on another. */
  begin(statements: readonly Statement[]): Promise<{ session: Session; replies: Reply[] }> {
    return this.#start(this.pool, statements, false);
  }

  /** Runs a statement that is safe to repeat, on one of the runtime's own connections. */
  async execute(statement: Statement): Promise<Reply> {
    // The runtime's statements count on seeing what was committed while they ran.
    const isBare = this.defaultIsolation === "read committed" || statement.isStandalone;
    const statements = isBare ? [statement] : [BEGIN_READ_COMMITTED, statement, COMMIT];
    const { session, replies } = await this.#start(this.#open.own, statements, true);
    session.release();
    return replies[isBare ? 0 : 1] as Reply;
  }

  get #open(): Pools & SessionTools {
    if (!this.#pools)
      throw new NotConfiguredError("This database is not open: its runtime has closed, or not started.");
    return this.#pools;
  }

  /** A pooled connection may have died unnoticed, so the statements get another. */
  async #start(
    pool: Pool,
    statements: readonly Statement[],
    retriesConflicts: boolean,
  ): Promise<{ session: Session; replies: Reply[] }> {
    this.assertSpareConnection();
    for (let attempt = 1; ; attempt++) {
      const session = await Session.checkOut(pool, this.#open);
      try {
        return { session, replies: await session.sendPromptly(statements) };
      } catch (cause) {
        const isSound = isRefusal(cause) && sqlState(cause) !== READ_ONLY_SERVER;
        if (isSound) await session.sendPromptly([ROLLBACK]).catch((error) => session.discard(error));
        else session.discard(cause as Error);
        session.release();
        const isPassing = sqlState(cause) === UNKNOWN_STATEMENT || (retriesConflicts && isConflict(cause));
        const isWorthRetrying = isSound ? isPassing : !(cause instanceof SlowReplyError);
        if (isWorthRetrying && attempt < MAX_ATTEMPTS) continue;
        throw new StoreUnavailableError(`A statement to the database failed: ${messageOf(cause)}.`, { cause });
      }
    }
  }
}

function roleSwitch(role: string): RoleSwitch {
  const assume = "select set_config('onceward.role', current_setting('role'), true), set_config('role', $1, true)";
  return {
    assume: { text: assume, values: [role], isFrequent: true },
    restore: { text: "select set_config('role', current_setting('onceward.role'), true)", isFrequent: true },
  };
}
