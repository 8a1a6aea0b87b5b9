import { gtr, inc, major, minVersion, satisfies } from "semver";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { COMPANIONS } from "./companions.js";
import { PEER_RANGES, pinnedVersion, SET_NAMES } from "./sets.js";

const ADVICE = "Run `npm run pin-peers`.";

for (const [peer, range] of Object.entries(PEER_RANGES)) {
  test(`the oldest set has the first release of ${peer} that its range admits`, () => {
    assert.is(pinnedVersion("oldest", peer), minVersion(range).version, ADVICE);
  });

  test(`the newest set has ${peer} within its range, which admits no later major`, () => {
    const version = pinnedVersion("newest", peer);
    assert.ok(satisfies(version, range), `${version} is outside ${range}. ${ADVICE}`);
    const nextMajor = inc(version, major(version) === 0 ? "minor" : "major");
    assert.ok(gtr(nextMajor, range), `${range} admits releases from ${nextMajor}, which nothing tests. ${ADVICE}`);
  });
}

for (const name of SET_NAMES) {
  test(`the ${name} set has each companion`, () => {
    const missing = Object.keys({ ...COMPANIONS.newest, ...COMPANIONS[name] }).filter(
      (one) => !pinnedVersion(name, one),
    );
    assert.equal(missing, [], ADVICE);
  });
}

test.run();
