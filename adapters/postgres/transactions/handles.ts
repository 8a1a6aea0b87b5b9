import type { Pool, PoolClient } from "pg";
import { type Managed, type ManagedResources, managed, managedResources } from "../../../runtime/lifecycle/managed.js";
import { register } from "../../../runtime/lifecycle/registry.js";
import { PLAN_FORMAT } from "../../../runtime/plan/constants.js";
import type { Server } from "../connection/server.js";
import type { PostgresBranch } from "../two-phase/branch.js";
import { guardedClient } from "./guarded-client.js";
import { commonJsKysely } from "./kysely.js";
import type { LocalConnection } from "./local-connection.js";

export { commonJsKysely, kyselyFactory } from "./kysely.js";

export function clientHandle(policy: string | undefined): Managed<PoolClient, Pool> {
  return managed(policy, {
    onConnection: (connection: LocalConnection) => connection.handle(guardedClient),
    onPool: (server: Server) => server.pool,
  });
}

export function kyselyHandle<Instance>(policy: string | undefined, kysely = commonJsKysely): Managed<Instance> {
  requireAtStartUp(kysely);
  return managed(policy, {
    onConnection: (connection: LocalConnection) => connection.handle(kysely().onConnection) as Instance,
    onPool: (server: Server) => kysely().onPool(server) as Instance,
  });
}

export function resourceHandle<Context>(
  policy: string | undefined,
  kysely = commonJsKysely,
): ManagedResources<Context> {
  return managedResources(policy, (branch) => (branch as PostgresBranch).handle(kysely().onConnection)) as never;
}

const required = new WeakSet<object>();

/** Without this, a deployment that lacks Kysely would look healthy until its first query. */
function requireAtStartUp(kysely: () => unknown): void {
  if (required.has(kysely)) return;
  required.add(kysely);
  register({ format: PLAN_FORMAT, name: "managedConnection()" }, undefined, ({ transactions }) => {
    if (transactions.size > 0) kysely();
    return [];
  });
}
