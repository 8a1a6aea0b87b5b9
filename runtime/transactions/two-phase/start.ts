import type { ResourcePolicy, Settings } from "../../configuration/settings.js";
import { ConfigurationError } from "../../errors.js";
import type { RecordStore } from "../../records/store.js";
import { quoteSchema } from "../../sql/schema-name.js";
import { Coordinator } from "./coordinator.js";
import { DecisionLog } from "./decision-log.js";
import { policyTag } from "./label.js";
import { Recovery } from "./recovery.js";

/** Checks each policy's databases, and recovers what earlier processes left in them. */
export async function startCoordinators(settings: Settings, store: RecordStore): Promise<Map<string, Coordinator>> {
  const policies = [...settings.resourceTransactions.values()];
  const faults: string[] = [];
  for (const policy of policies) {
    for (const database of [policy.coordinator, ...policy.participants.values()])
      await database.install(settings.schema);
    faults.push(...(await participantFaults(policy)));
  }
  if (faults.length > 0) throw new ConfigurationError(faults);

  const quotedSchema = quoteSchema(settings.schema.name);
  const coordinators = new Map<string, Coordinator>();
  for (const policy of policies) {
    const { rows } = await policy.coordinator.execute({ text: `select id from ${quotedSchema}.installation` });
    const log = new DecisionLog(policy.coordinator, quotedSchema);
    const protocol = {
      policy,
      policyTag: policyTag(policy.name),
      coordinatorId: String(rows[0]?.[0]),
      quotedSchema,
      log,
    };
    const recovery = new Recovery(protocol, store.transactional);
    await recovery.run({ isStartUp: true });
    coordinators.set(policy.name, new Coordinator(protocol, recovery, settings.tenant));
  }
  return coordinators;
}

async function participantFaults({ name, participants }: ResourcePolicy): Promise<string[]> {
  const faults: string[] = [];
  const seen = new Map<string, string>();
  for (const [participant, database] of participants) {
    const subject = `Participant "${participant}" of policy "${name}"`;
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
