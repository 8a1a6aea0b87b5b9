/** A condition that is always true. It makes the commit wait for the flush, even on a server that is set not to. */
export const IS_DURABLE =
  "(select current_setting('synchronous_commit') <> 'off' or set_config('synchronous_commit', 'on', true) = 'on')";

/** Takes a key's advisory lock if it is free. Every release and the schema's functions use this same id. */
export function tryKeyLock(quotedSchema: string, id: string): string {
  return `pg_try_advisory_xact_lock(uuid_hash_extended(${id}, hashtext('${quotedSchema}')))`;
}
