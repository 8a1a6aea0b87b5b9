import fc from "fast-check";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { MAX_DURATION_MS } from "../plan/limits.js";
import { parsePreparedName, policyTag, preparedName, tenantTag } from "./label.js";

const text = fc.oneof(
  ...(["binary", "binary-ascii"] as const).map((unit) => fc.string({ unit, minLength: 1, maxLength: 90, size: "max" })),
);

test("a prepared transaction's name fits PostgreSQL's limit, needs no escaping, and gives back its label", () => {
  const label = fc.record({
    transactionId: fc.uuid(),
    policy: text.map(policyTag),
    tenant: fc.option(text, { nil: undefined }).map(tenantTag),
    timeout: fc.integer({ min: 1, max: MAX_DURATION_MS }),
  });
  const property = fc.property(fc.uuid(), label, fc.nat(99), (coordinatorId, given, branch) => {
    const name = preparedName(coordinatorId, given, branch);
    assert.match(name, /^[\w:-]{1,199}$/);
    assert.equal(parsePreparedName(name), { ...given });
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test.run();
