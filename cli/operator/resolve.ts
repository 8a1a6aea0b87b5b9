import { messageOf } from "../../runtime/support/warn.js";
import { printResult } from "./output.js";
import { type TargetFlags, withRuntime } from "./target.js";
import { type UnknownOutcome, unknownOutcomes } from "./unknown-outcomes.js";

const OPERATION_PREFIX = /^[\da-f]{8}[\da-f-]*$/;

interface ResolveFlags extends TargetFlags {
  readonly value?: string;
  readonly void?: true;
  readonly error?: string;
  readonly release?: true;
  readonly attempt?: string;
  readonly codec?: string;
}

export function resolve(operation: string, flags: ResolveFlags): Promise<void> {
  const prefix = operation.trim().toLowerCase();
  if (!OPERATION_PREFIX.test(prefix)) {
    throw new Error("Name the operation by the id that `onceward unknown` lists, or its first 8 characters.");
  }
  if ([flags.value, flags.void, flags.error, flags.release].filter((flag) => flag !== undefined).length !== 1) {
    throw new Error("Give exactly one of --value, --void, --error and --release.");
  }
  const value = flags.value === undefined ? undefined : parseValue(flags.value);

  return withRuntime(flags, async () => {
    const outcome = await find(prefix, flags);
    const { operationId, scope, key, tenant } = outcome.record;
    const [state, isSettled] = await settle(outcome, value, flags);
    if (!isSettled) throw new Error(`Operation ${operationId} was settled meanwhile, so nothing was changed.`);
    printResult(flags, { operationId, tenant, scope, key, state }, `${scope} with key ${key} is now ${state}.`);
  });
}

function parseValue(json: string): unknown {
  try {
    return JSON.parse(json, (_name, value) => {
      if (typeof value !== "number" || Math.abs(value) <= Number.MAX_SAFE_INTEGER) return value;
      throw new RangeError("it holds a number too large to be exact");
    });
  } catch (cause) {
    throw new Error(`--value must be JSON, with text in double quotes, as in '"tr_1"': ${messageOf(cause)}`, { cause });
  }
}

async function find(prefix: string, { attempt, codec }: ResolveFlags): Promise<UnknownOutcome> {
  const matches: UnknownOutcome[] = [];
  for await (const outcome of unknownOutcomes({ allTenants: true }, codec)) {
    if (outcome.record.operationId.startsWith(prefix)) matches.push(outcome);
  }
  const [match, rival] = matches;
  if (!match) throw new Error(`No unknown outcome has the id ${prefix}. It may have been settled already.`);
  if (rival)
    throw new Error(`${matches.length} unknown outcomes have an id that starts with ${prefix}. Give it whole.`);
  if (attempt !== undefined && attempt.trim().toLowerCase() !== match.record.attempt) {
    throw new Error(`Operation ${match.record.operationId} is unknown after another attempt, so nothing was changed.`);
  }
  return match;
}

async function settle(
  { records, record, hasPolicy }: UnknownOutcome,
  value: unknown,
  flags: ResolveFlags,
): Promise<[state: string, isSettled: boolean]> {
  if (flags.release) return ["released", await records.release(record)];
  // A guess could store what duplicates cannot read, or in clear what should be sealed, and for good.
  if (!(flags.config && hasPolicy) && !flags.codec) {
    throw new Error(
      "An outcome is stored with its policy's codec and encryption, which --config must supply. If the application " +
        'does not encrypt, you can name the codec instead: the default is "--codec structured".',
    );
  }
  if (flags.error !== undefined) return ["failed", await records.reject(record, new Error(flags.error))];
  return ["completed", await records.resolve(record, value)];
}
