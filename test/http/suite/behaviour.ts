import { suite } from "uvu";
import * as assert from "uvu/assert";
import { deferred } from "../../../runtime/support/deferred.js";
import { within } from "../../../runtime/support/time.js";
import { freshDatabase, query } from "../../harness/database.js";
import { FaultProxy } from "../../harness/proxy.js";
import type { StartApp } from "./app.js";
import { failureTests } from "./failures.js";
import { identityTests } from "./identity.js";
import { requestTests } from "./requests.js";
import { responseTests } from "./responses.js";
import { PATIENCE_MS, Stage } from "./stage.js";

/** The one suite that every framework must pass. `more` adds a framework's own tests. */
export function runBehaviourSuite(name: string, start: StartApp, more?: (test, stage: Stage) => void) {
  const test = suite(name);
  const stage = new Stage();
  process.removeAllListeners("warning").on("warning", (warning: any) => stage.warnings.push(warning.code));

  test.before(async () => {
    stage.url = await freshDatabase();
    await query(stage.url, "create table charge (id text)");
    stage.proxy = await FaultProxy.start(stage.url);
    stage.app = await start(stage);
  });
  test.before.each(async () => {
    if (stage.isReconfigured || !stage.runtime) await stage.configure();
    Object.assign(stage, { isReconfigured: false, runs: 0, warnings: [], timer: deferred() });
    stage.client = stage.newClient();
    stage.behaviour = (body) => ({ json: { run: stage.runs, body } });
  });
  test.after(async () => {
    await within(PATIENCE_MS, stage.runtime.close());
    stage.app.server.closeAllConnections();
    await stage.app.close();
    await stage.proxy.close();
  });

  // A request that is never answered fails its own test, by name.
  const bounded = (title, body) =>
    test(title, async () =>
      assert.ok(
        await within(
          PATIENCE_MS,
          body().then(() => true),
        ),
        "It never ended.",
      ),
    );
  for (const add of [identityTests, requestTests, responseTests, failureTests, more]) add?.(bounded, stage);
  test.run();
}
