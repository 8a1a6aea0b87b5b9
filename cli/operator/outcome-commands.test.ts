import { configure, Deduplicated, IdempotencyKey, OutcomeUnknownError, type Runtime, withTenant } from "onceward";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { json, onceward, refusal } from "../../test/cli/command.js";
import { freshDatabase, query } from "../../test/harness/database.js";
import { rejection } from "../../test/harness/expect.js";
import { Project } from "../../test/harness/project.js";

const UNRULY = "a\u001b[2J\n\u009b\u202e\\u0007é";

class Payouts {
  isDown = true;

  @Deduplicated({ policy: "payouts" })
  async send(@IdempotencyKey id: string): Promise<unknown> {
    if (this.isDown) throw new Error(`timed out on ${id}`);
    return "ran again";
  }
}

let url: string;
let config: string[];
let runtime: Runtime;

test.before(async () => {
  url = await freshDatabase();
  const project = new Project({
    "options.cjs": `exports.options = {
      store: require("onceward/postgres").postgres({ connectionString: "${url}" }),
      codecs: { hex: { encode: (value) => value.toString(16), decode: (bytes) => parseInt(Buffer.from(bytes), 16) } },
      deduplication: { payouts: { namespace: "bank", codec: "hex" } },
      encryption: { keys: ["ab".repeat(32)] },
      tenant: () => { throw new Error("no request"); },
    };`,
  });
  config = ["--config", project.path("options.cjs")];
  runtime = await configure(require(config[1]).options);
});
test.before.each(async () => void (await query(url, "delete from onceward.records")));
test.after(() => runtime.close());

const retry = (key: string) => withTenant("acme", () => Object.assign(new Payouts(), { isDown: false }).send(key));

function leaveUnknown(key: string, tenant = "acme") {
  return withTenant(tenant, async () => {
    await rejection(new Payouts().send(key));
    return await runtime.deduplication("payouts").status("Payouts.send", key);
  });
}

test("unknown lists every namespace and tenant without the policies, and the errors with them", async () => {
  const { operationId, attempt, startedAt } = await leaveUnknown("p-1");
  await leaveUnknown("p-2", "other");
  assert.equal(
    (await json(url, "unknown")).map(({ key }) => key),
    ["p-1", "p-2"],
  );
  assert.equal(await json(undefined, "unknown", ...config, "--tenant", "acme"), [
    {
      namespace: "bank",
      state: "unknown",
      tenant: "acme",
      scope: "Payouts.send",
      key: "p-1",
      operationId,
      startedAt: startedAt!.toISOString(),
      error: "timed out on p-1",
      attempt,
    },
  ]);
  assert.equal(await json(url, "unknown", "--older-than", "PT1H"), []);
  assert.match(await refusal(url, "unknown", "--older-than", "1h"), "PT1H");
});

test("keys, tenants and errors stay text in a terminal", async () => {
  const { operationId } = await leaveUnknown(UNRULY, UNRULY);
  const table = await onceward(undefined, "unknown", ...config);
  const data = await onceward(undefined, "unknown", ...config, "--json");
  const done = await onceward(url, "resolve", operationId, "--release");
  assert.equal([table.status, data.status, done.status], [1, 1, 0]);
  assert.is(table.stdout.split("\n").length, 3);
  assert.is(table.stdout.split("a\\u001b[2J\\u000a\\u009b\\u202e\\\\u0007é").length, 4);
  assert.is(JSON.parse(data.stdout)[0].key, UNRULY);
  assert.match(table.stdout + data.stdout + done.stdout, /^[ -~é\n]+$/);
});

test("resolve stores a value through the policy's codec and encryption, once", async () => {
  const { operationId } = await leaveUnknown("p-1");
  await leaveUnknown("p-2");
  const done = await onceward(undefined, "resolve", operationId.slice(0, 8).toUpperCase(), "--value", "255", ...config);
  assert.equal(done, { status: 0, stdout: "Payouts.send with key p-1 is now completed.\n", stderr: "" });
  assert.is(await retry("p-1"), 255);
  await rejection(retry("p-2"), OutcomeUnknownError);
  const [{ payload }] = await query(url, "select payload from onceward.records where key = 'p-1'");
  assert.is(payload.toString("latin1", 0, 1), "*");
  assert.match(await refusal(url, "resolve", operationId, "--release"), "settled already");
});

test("resolve records an error, or releases the key", async () => {
  const [failed, released] = [await leaveUnknown("p-1"), await leaveUnknown("p-2")];
  assert.is((await json(url, "resolve", failed.operationId, "--error", "account closed", ...config)).state, "failed");
  assert.is((await rejection(retry("p-1"))).message, "account closed");
  assert.is((await json(url, "resolve", released.operationId, "--release")).state, "released");
  assert.is(await runtime.deduplication("payouts").release(released), false);
  await rejection(withTenant("acme", () => new Payouts().send("p-2")));

  const stale = ["resolve", released.operationId, "--release", "--attempt", released.attempt!];
  assert.match(await refusal(url, ...stale), "another attempt");
});

test("resolve guesses no codec, and a mistake changes nothing", async () => {
  const { operationId } = await leaveUnknown("p-1");
  const mistakes: [string[], string][] = [
    [["--value", "1"], "--config must supply"],
    [["--void"], "--config must supply"],
    [[], "exactly one of"],
    [["--release", "--value", "1"], "exactly one of"],
    [["--value", "tr_1", ...config], "must be JSON"],
    [["--value", "12345678901234567890", ...config], "too large to be exact"],
    [["--value", "null", ...config], "cannot be recorded"],
  ];
  for (const [args, message] of mistakes) assert.match(await refusal(url, "resolve", operationId, ...args), message);
  await rejection(retry("p-1"), OutcomeUnknownError);

  await json(url, "resolve", operationId, "--value", "10", "--codec", "json");
  assert.is(await retry("p-1"), 0x10);
});

test.run();
