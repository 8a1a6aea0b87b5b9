/**
 * The SQL lives in PL/pgSQL functions, which cache their plans behind any pooler. A plan that was cached while the
 * table was small must still use the index when it is large, so nothing else is left open to the planner.
 */
export const PINNED_PLANS =
  "language plpgsql set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan set jit = off";

/** Enough where every read is by one whole primary key. Each setting costs time on each call. */
export const PINNED_LOOKUPS = "language plpgsql set enable_seqscan = off";

/** Makes the transaction's commit wait for the flush, even on a server that is set not to. */
export const BE_DURABLE = `if current_setting('synchronous_commit') = 'off' then
    perform set_config('synchronous_commit', 'on', true);
  end if;`;

export function afterMs(milliseconds: string): string {
  return `moment + ${milliseconds} * interval '1 ms'`;
}

/** Whoever creates or takes over a record holds this lock, and never waits for it. */
export function tryLock(schema: string, id: string): string {
  return `pg_try_advisory_xact_lock(uuid_hash_extended(${id}, hashtext('${schema}')))`;
}

/**
 * Whether a new call may take the place of record `r`. A lease that ran out stays closed to an at-most-once call,
 * whose effect may have happened, and to a call with another fingerprint, which is a conflict.
 */
export function isReplaceable(fingerprint: string): string {
  return `(r.expires_at <= moment and (r.state not in ('running', 'staked') or r.purge_at <= moment
      or (r.purge_at <> 'infinity' and r.fingerprint is not distinct from ${fingerprint})))`;
}

/** What a duplicate is told of record `r`. The owner lets a claim that is repeated after a lost reply know itself. */
export function answerWith(payload: string): string {
  return `case when r.state = 'staked' then 'running'
      when r.state = 'running' and r.namespace is not null and r.expires_at <= moment then 'unknown'
      else r.state::text end,
    case when r.state = 'running' then r.owner end, r.fingerprint,
    case when r.state in ('completed', 'failed') then ${payload} end`;
}

/** A payload that is marked as text comes as it is, and any other in hex, which never starts with that mark. */
export const PAYLOAD_TEXT = `case when substr(r.payload, 1, 1) = '=' and getdatabaseencoding() = 'UTF8'
      then convert_from(r.payload, 'UTF8') else encode(r.payload, 'hex') end`;

export const ANSWER = answerWith(PAYLOAD_TEXT);

export const ANSWER_COLUMNS = "id uuid, state text, owner uuid, fingerprint uuid, payload text";

export const ANSWER_OUTPUTS = `out ${ANSWER_COLUMNS.replaceAll(", ", ", out ")}`;

export const RECORD_COLUMNS =
  "id, owner, fingerprint, started_at, expires_at, purge_at, state, scope, namespace, tenant, key, payload";

/** The `RECORD_COLUMNS` of a new lease, from the values whose names start with `from`. */
export function newLease(from: string): string {
  return `${from}id, ${from}owner, ${from}fingerprint, moment, ${afterMs(`${from}lease`)},
    case when ${from}namespace is null then ${afterMs(`(${from}lease + ${from}ttl)`)} else 'infinity' end,
    'running', ${from}scope, ${from}namespace, ${from}tenant, ${from}key, null`;
}

export const REPLACE_RECORD = RECORD_COLUMNS.split(", ")
  .slice(1)
  .map((column) => `${column} = excluded.${column}`)
  .join(", ");
