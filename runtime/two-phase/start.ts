import { ConfigurationError, StoreUnavailableError } from "../errors.js";
import type { ResourcePolicy, Settings } from "../lifecycle/settings.js";
import type { RecordStore, SchemaSettings } from "../records/store.js";
import { quoteSchema } from "../sql/schema-name.js";
import { digest } from "../support/digest.js";
import { messageOf, warn } from "../support/warn.js";
import type { Database } from "../transactions/database.js";
import { Coordinator } from "./coordinator.js";
import { DecisionLog } from "./decision-log.js";
import { policyTag } from "./label.js";
import type { Protocol } from "./protocol.js";
import { Recovery } from "./recovery.js";
import { participantSite, type Site, storeSite } from "./site.js";

/** Checks each policy's databases, and unless passive recovers what earlier processes left in them. */
export async function startCoordinators(
  settings: Settings,
  store: RecordStore,
  isPassive: boolean,
): Promise<Map<string, Coordinator>> {
  const policies = [...settings.resourceTransactions.values()];
  const faults: string[] = [];
  for (const policy of policies) {
    await install(`The coordinator of policy "${policy.name}"`, policy.coordinator, settings.schema);
    faults.push(...(await installParticipants(policy, settings.schema)));
  }
  if (faults.length > 0) throw new ConfigurationError(faults);

  const coordinators = new Map<string, Coordinator>();
  for (const policy of policies) {
    const protocol = await protocolOf(policy, store, quoteSchema(settings.schema.name));
    const recovery = new Recovery(protocol);
    coordinators.set(policy.name, new Coordinator(protocol, recovery, settings.tenant));
    if (isPassive) continue;
    // One transaction that cannot be finished must not keep the application from starting.
    await recovery.run({ isStartUp: true }).catch((error) => {
      const message = `Recovery for policy "${policy.name}" failed, and will be retried: ${messageOf(error)}`;
      warn("ONCEWARD_BACKGROUND_FAILED", message, error);
    });
  }
  return coordinators;
}

/** Says which of a policy's databases an error is about. */
async function install(subject: string, database: Database, schema: SchemaSettings): Promise<void> {
  try {
    await database.install(schema);
  } catch (cause) {
    const describe = (fault: string): string => `${subject}: ${fault}`;
    if (cause instanceof ConfigurationError) throw new ConfigurationError(cause.faults.map(describe), { cause });
    throw new StoreUnavailableError(describe(messageOf(cause)), { cause });
  }
}

async function installParticipants({ name, participants }: ResourcePolicy, schema: SchemaSettings): Promise<string[]> {
  const faults: string[] = [];
  const seen = new Map<string, string>();
  for (const [participant, database] of participants) {
    const subject = `Participant "${participant}" of policy "${name}"`;
    await install(subject, database, schema);
    const { rows } = await database.execute({ text: "select current_setting('max_prepared_transactions')" });
    if (rows[0]?.[0] === "0") {
      faults.push(`${subject} has max_prepared_transactions = 0. Set it to the server's max_connections, and restart.`);
    }
    const twin = seen.get(database.identity);
    if (twin) faults.push(`${subject} is the same database as "${twin}", so they would wait on each other's locks.`);
    seen.set(database.identity, participant);
  }
  return faults;
}

async function protocolOf(policy: ResourcePolicy, store: RecordStore, quotedSchema: string): Promise<Protocol> {
  const coordinatorId = await lastingId(policy.coordinator, quotedSchema);
  const participants = new Map<string, Site>();
  for (const [name, database] of policy.participants) {
    participants.set(name, participantSite(coordinatorId, name, database, await lastingId(database, quotedSchema)));
  }
  const records = store.transactional;
  return {
    policy,
    policyTag: policyTag(policy.name),
    coordinatorId,
    quotedSchema,
    log: new DecisionLog(policy.coordinator, quotedSchema),
    participants,
    store: records && storeSite(coordinatorId, records, await lastingId(records.database, quotedSchema)),
  };
}

/**
 * Survives restarts and failovers. The name is part of it because databases made from one template share their
 * installation, and a coordinator that took another's branches for its own would abort committed ones.
 */
async function lastingId(database: Database, quotedSchema: string): Promise<string> {
  const { rows } = await database.execute({ text: `select id, current_database() from ${quotedSchema}.installation` });
  return digest(String(rows[0]));
}
