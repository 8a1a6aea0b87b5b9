import { Idempotent, ReplayUnavailableError, type Runtime } from "onceward";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { rejection } from "../harness/expect.js";
import { STORES, withRuntime } from "../stores/stores.js";

const SCOPE = "void-records";
const MAX_RESULT_BYTES = 1024;

class VoidRecords {
  @Idempotent({ key: "#_key", scope: SCOPE, completion: "autonomous" })
  async autonomous(_key: string): Promise<void> {}

  /** It takes the default completion, since a store with no transactions may refuse a method that must join one. */
  @Idempotent({ key: "#_key", scope: SCOPE })
  async usual(_key: string): Promise<void> {}

  @Idempotent({ key: "#_key", scope: SCOPE, codec: "json" })
  async withCodec(_key: string): Promise<string> {
    return mustNotRun();
  }
}

const mustNotRun = () => assert.unreachable("the body ran again") as never;
const methods = new VoidRecords();

for (const [name, open] of Object.entries(STORES)) {
  const completions = name === "memory" ? (["autonomous"] as const) : (["autonomous", "join-transaction"] as const);

  for (const completionMode of completions) {
    const withCalls = async (
      action: (runtime: Runtime, call: <T>(body: () => Promise<T>) => Promise<T>) => Promise<void>,
    ) =>
      withRuntime(
        { store: await open(), idempotency: { completionMode }, maxResultBytes: MAX_RESULT_BYTES },
        (runtime) =>
          action(runtime, (body) => (completionMode === "autonomous" ? body() : runtime.transaction("default", body))),
      );

    test(`${name}, ${completionMode}: runtime.execute replays the record of a void method`, () =>
      withCalls(async (runtime, call) => {
        await methods.autonomous("autonomous");
        await call(() => methods.usual("usual"));
        for (const key of ["autonomous", "usual"]) {
          const execution = await call(() => runtime.execute({ scope: SCOPE, key }, mustNotRun));
          assert.equal(execution, { outcome: "replayed", value: undefined });
        }
      }));

    test(`${name}, ${completionMode}: a result that was not kept, or a void one that needs a value, is unavailable`, () =>
      withCalls(async (runtime, call) => {
        const large = { scope: SCOPE, key: "large" };
        await call(() => runtime.execute(large, () => "x".repeat(2 * MAX_RESULT_BYTES)));
        await rejection(
          call(() => runtime.execute(large, mustNotRun)),
          ReplayUnavailableError,
        );
        await call(() => methods.usual("void"));
        await rejection(
          call(() => methods.withCodec("void")),
          ReplayUnavailableError,
        );
      }));
  }
}

test.run();
