/** A process that makes one call for each of its final errors, and reports which class each rejection has. */
import { configure, Deduplicated, IdempotencyKey } from "onceward";
import { postgres } from "onceward/postgres";
import { parent } from "../../harness/worker.js";

class Declined extends Error {}
class Blocked extends Error {}
class Stolen extends Blocked {}

const CLASSES = { Declined, Blocked, Stolen };
let runs = 0;

class BundledPayouts {
  @Deduplicated
  async pay(@IdempotencyKey failure: string): Promise<void> {
    runs++;
    throw new CLASSES[failure](failure);
  }
}

async function main() {
  const test = parent();
  const finalErrors = Object.values(CLASSES);
  const store = postgres({ connectionString: test.settings.url });
  const runtime = await configure({ store, deduplication: { default: { finalErrors } } });
  const classes: (string | undefined)[] = [];
  for (const failure of Object.keys(CLASSES)) {
    const error = await new BundledPayouts().pay(failure).catch((thrown) => thrown);
    classes.push(Object.keys(CLASSES).find((name) => Object.getPrototypeOf(error) === CLASSES[name].prototype));
  }
  await runtime.close();
  await test.send("report", { runs, classes, builtNames: finalErrors.map(({ name }) => name) });
  test.detach();
}

void main();
