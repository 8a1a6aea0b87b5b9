import { ConfigurationError, StoreUnavailableError } from "../errors.js";
import type { ResourcePolicy, Settings } from "../operations/settings.js";
import type { Database, SchemaSettings } from "../operations/store.js";
import type { RecordStore } from "../records/store.js";
import { messageOf } from "../support/warn.js";
import { Coordinator } from "./coordinator.js";
import type { TwoPhaseDatabase, TwoPhaseDriver } from "./driver.js";
import { policyTag } from "./label.js";
import type { Protocol } from "./protocol.js";
import { type ParticipantSite, participantSite, storeSite } from "./site.js";

/** Opens and checks each policy's databases. */
export async function openCoordinators(settings: Settings, store: RecordStore): Promise<Map<string, Coordinator>> {
  const coordinators = new Map<string, Coordinator>();
  const faults: string[] = [];
  for (const policy of settings.resourceTransactions.values()) {
    const protocol = await protocolOf(policy, settings.schema, store);
    faults.push(...faultsOf(protocol));
    coordinators.set(policy.name, new Coordinator(protocol, settings.tenant));
  }
  if (faults.length > 0) throw new ConfigurationError(faults);
  return coordinators;
}

async function protocolOf(policy: ResourcePolicy, schema: SchemaSettings, store: RecordStore): Promise<Protocol> {
  const coordinator = await open(`The coordinator of policy "${policy.name}"`, policy.coordinator, schema);
  const participants = new Map<string, ParticipantSite>();
  for (const [name, database] of policy.participants) {
    const opened = await open(describe(name, policy), database, schema);
    participants.set(name, participantSite(coordinator.lastingId, name, opened));
  }
  return {
    policy,
    policyTag: policyTag(policy.name),
    coordinator,
    log: coordinator.decisions,
    participants,
    store: store.twoPhase && (await storeSite(coordinator.lastingId, store.twoPhase)),
  };
}

/** Says which of a policy's databases an error is about. */
async function open(
  subject: string,
  database: Database & Partial<TwoPhaseDriver>,
  schema: SchemaSettings,
): Promise<TwoPhaseDatabase> {
  if (!database.openTwoPhase) throw new ConfigurationError([`${subject} cannot take part in a two-phase commit.`]);
  try {
    return await database.openTwoPhase(schema);
  } catch (cause) {
    const about = (fault: string): string => `${subject}: ${fault}`;
    if (cause instanceof ConfigurationError) throw new ConfigurationError(cause.faults.map(about), { cause });
    throw new StoreUnavailableError(about(messageOf(cause)), { cause });
  }
}

function faultsOf({ policy, participants }: Protocol): string[] {
  const faults: string[] = [];
  const seen = new Map<string, string>();
  for (const [name, { database }] of participants) {
    const subject = describe(name, policy);
    if (database.participantFault) faults.push(`${subject} ${database.participantFault}`);
    const twin = seen.get(database.identity);
    if (twin) faults.push(`${subject} is the same database as "${twin}", so they would wait on each other's locks.`);
    seen.set(database.identity, name);
  }
  return faults;
}

function describe(participant: string, policy: ResourcePolicy): string {
  return `Participant "${participant}" of policy "${policy.name}"`;
}
