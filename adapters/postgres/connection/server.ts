import type { Pool, PoolClient } from "pg";
import { ConfigurationError, NotConfiguredError, StoreUnavailableError } from "../../../runtime/errors.js";
import { hadNoEffect, withoutEffect } from "../../../runtime/records/without-effect.js";
import { ignore } from "../../../runtime/support/deferred.js";
import { within } from "../../../runtime/support/time.js";
import { messageOf } from "../../../runtime/support/warn.js";
import type { Isolation } from "../../../runtime/transactions/driver.js";
import { isConflict, isRefusal, READ_ONLY, sqlState } from "../sql/sql-state.js";
import { BEGIN_READ_COMMITTED, COMMIT, type Reply, ROLLBACK, type Statement } from "../sql/statements.js";
import { LOCK_WAIT_MS, untilUnlocked } from "./locks.js";
import { UNKNOWN_STATEMENT } from "./round-trip.js";
import {
  assertNotOverloaded,
  type Cancel,
  PATIENCE_MS,
  Session,
  type SessionTools,
  SlowReplyError,
} from "./session.js";
import { StatementNames } from "./statement-names.js";

const MAX_ATTEMPTS = 3;

const PROBE: Statement = {
  text: `select concat_ws(' ', extract(epoch from pg_postmaster_start_time()), current_database()),
           row(current_user, current_setting('search_path')), current_setting('default_transaction_isolation'),
           current_setting('role'), pg_backend_pid(), current_setting('synchronous_commit'),
           current_setting('client_min_messages'), current_setting('standard_conforming_strings')`,
};

/** A server on a system that cannot watch a socket for its closing refuses this. */
const TRY_WATCHING_CLIENT: Statement = { text: "select set_config('client_connection_check_interval', '1000', true)" };

type LockWait = "briefly" | "never";

export interface Pools {
  readonly application: Pool;
  /** For claims and results, which must get through when every application connection is in a transaction. */
  readonly own: Pool;
  readonly heartbeats: Pool;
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
  /** Whether `synchronous_commit` is off. */
  commitsLazily = false;
  /** Whether the server can notice, in the middle of a statement, that its client has gone. */
  watchesClients = false;
  /** The runtime's connections on which its wait for locks has been set for good. */
  readonly #limited = new WeakSet<PoolClient>();
  #pools: (Pools & SessionTools) | undefined;

  protected abstract openPools(): Promise<Pools>;

  abstract assertSpareConnection(): void;

  /** The application's connections. */
  get pool(): Pool {
    return this.#open.application;
  }

  /** Whether a connection keeps its settings and its named statements, as it would not behind a pooler. */
  get isDirect(): boolean {
    return this.#pools?.names.isEnabled === true;
  }

  assertNotOverloaded(): void {
    assertNotOverloaded(this.pool);
  }

  async connect(): Promise<void> {
    if (this.#pools) return;
    const names = new StatementNames();
    this.#pools = { ...(await this.openPools()), names };
    const { session, replies } = await this.#start(this.#open.own, () => [PROBE]);
    const watching = this.isSingleSession ? undefined : await session.sendPromptly([TRY_WATCHING_CLIENT]).catch(ignore);
    session.release();
    const [identity, profile, isolation, role, serverPid, synchronousCommit, messageLevel, standardStrings] =
      replies[0]?.rows[0] ?? [];
    if (standardStrings === "off") {
      throw new ConfigurationError([
        "The database has standard_conforming_strings off, so SQL that ends a transaction cannot be told from text. Turn it on.",
      ]);
    }
    this.#open.hidesWarnings = messageLevel === "error";
    // A pooler greets its clients with a process id of its own making.
    names.isEnabled = Number(serverPid) === Reflect.get(session.client, "processID");
    this.identity = String(identity);
    this.defaultIsolation = isolation === "read uncommitted" ? "read committed" : (isolation as Isolation);
    this.profile = String(profile);
    this.ownerRole = roleSwitch(String(role));
    this.commitsLazily = synchronousCommit === "off";
    this.watchesClients = watching !== undefined;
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
    return this.#start(this.pool, () => statements, { isBeginning: true });
  }

  /** Runs a statement that is safe to repeat, on one of the runtime's own connections. */
  execute(statement: Statement): Promise<Reply> {
    return untilUnlocked(() => this.executeOnce(statement, "briefly"));
  }

  /** As `execute`, but fails if it meets a lock for longer than it `waits`. */
  executeOnce(statement: Statement, waits: LockWait): Promise<Reply> {
    return this.#execute(this.#open.own, statement, waits);
  }

  /** As `executeOnce`, on a connection that nothing else uses. If that is silent or cannot be opened, others serve. */
  async executeHeartbeat(statement: Statement, patience: number): Promise<Reply> {
    const { heartbeats, own } = this.#open;
    const first = this.#execute(heartbeats, statement, "briefly");
    const reply = await within(patience, first).catch((error) => {
      if (heartbeats.totalCount > 0 || own.totalCount === 0 || !hadNoEffect(error)) throw error;
    });
    return reply ?? (await Promise.any([first, this.#execute(own, statement, "briefly")]).catch(() => first));
  }

  async #execute(pool: Pool, statement: Statement, waits: LockWait): Promise<Reply> {
    const isForGood = waits === "briefly" && this.isDirect;
    const isLimitable = !statement.isStandalone && !this.isSingleSession;
    // The runtime's statements count on seeing what was committed while they ran.
    const isBare = this.defaultIsolation === "read committed" || statement.isStandalone;
    const { session, replies, isRepeat } = await this.#start(pool, ({ client }) => {
      const needsLimit = isLimitable && !(isForGood && this.isDirect && this.#limited.has(client));
      const statements = needsLimit ? [lockLimit(waits, isForGood), statement] : [statement];
      return isBare ? statements : [BEGIN_READ_COMMITTED, ...statements, COMMIT];
    });
    if (isLimitable && isForGood) this.#limited.add(session.client);
    session.release();
    const reply = replies.at(isBare ? -1 : -2) as Reply;
    return isRepeat ? { ...reply, isRepeat } : reply;
  }

  get #open(): Pools & SessionTools {
    if (!this.#pools)
      throw new NotConfiguredError("This database is not open: its runtime has closed, or not started.");
    return this.#pools;
  }

  /** A pooled connection may have died unnoticed, so the statements get another. */
  async #start(
    pool: Pool,
    statementsFor: (session: Session) => readonly Statement[],
    { isBeginning } = { isBeginning: false },
  ): Promise<{ session: Session; replies: Reply[]; isRepeat: boolean }> {
    this.assertSpareConnection();
    let isRepeat = false;
    for (let attempt = 1; ; attempt++) {
      let session: Session | undefined;
      try {
        session = await Session.checkOut(pool, this.#open);
        return { session, replies: await session.sendPromptly(statementsFor(session), !isBeginning), isRepeat };
      } catch (cause) {
        const failure = session
          ? new StoreUnavailableError(`A statement to the database failed: ${messageOf(cause)}.`, { cause })
          : (cause as Error);
        isRepeat ||= session !== undefined && !isRefusal(cause);
        const isWorthRetrying = session !== undefined && (await recover(session, cause as Error, isBeginning));
        if (!isWorthRetrying || attempt === MAX_ATTEMPTS) throw isRepeat ? failure : withoutEffect(failure);
      }
    }
  }
}

/** Gives back a session whose statements failed, and says whether they may fare better on another. */
async function recover(session: Session, cause: Error, isBeginning: boolean): Promise<boolean> {
  // A read-only server may be a primary that has been demoted.
  if (!isRefusal(cause) || sqlState(cause) === READ_ONLY) {
    session.discard(cause);
    return !(cause instanceof SlowReplyError);
  }
  await session.sendPromptly([ROLLBACK]).catch((error) => session.discard(error));
  session.release();
  return sqlState(cause) === UNKNOWN_STATEMENT || (!isBeginning && isConflict(cause));
}

function lockLimit(waits: LockWait, isForGood: boolean): Statement {
  const limit = `set_config('lock_timeout', '${waits === "never" ? 1 : LOCK_WAIT_MS}', ${!isForGood})`;
  // A frozen process reads no reply, and the server would keep the statement's locks while it waits to send one.
  return { text: `select ${limit}${isForGood ? `, set_config('tcp_user_timeout', '${PATIENCE_MS}', false)` : ""}` };
}

function roleSwitch(role: string): RoleSwitch {
  const assume = "select set_config('onceward.role', current_setting('role'), true), set_config('role', $1, true)";
  return {
    assume: { text: assume, values: [role], isFrequent: true },
    restore: { text: "select set_config('role', current_setting('onceward.role'), true)", isFrequent: true },
  };
}
