import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { configure, type HttpOptions, type OncewardOptions, type Runtime } from "onceward";
import { postgres } from "onceward/postgres";
import { suite } from "uvu";
import * as assert from "uvu/assert";
import { deferred } from "../../../runtime/support/deferred.js";
import { within } from "../../../runtime/support/time.js";
import { freshDatabase, query } from "../../harness/database.js";
import { FaultProxy } from "../../harness/proxy.js";
import type { Reply, Script, StartApp } from "./app.js";
import { Client } from "./client.js";
import { failureTests } from "./failures.js";
import { identityTests } from "./identity.js";
import { requestTests } from "./requests.js";
import { responseTests } from "./responses.js";

const MAX_BYTES = 256 * 1024;
const PATIENCE_MS = 60_000;

/** An app on a real PostgreSQL, whose handlers do what the running test says. */
export class Stage implements Script {
  readonly maxBytes = MAX_BYTES;
  url!: string;
  proxy!: FaultProxy;
  runtime!: Runtime;
  app!: Awaited<ReturnType<StartApp>>;
  client!: Client;
  runs = 0;
  warnings: string[] = [];
  behaviour!: (body) => Reply | Promise<Reply>;
  timer = deferred();
  isReconfigured = false;

  async handle(body) {
    this.runs++;
    return await this.behaviour(body);
  }

  timeOut() {
    return this.timer.promise;
  }

  newClient() {
    return new Client((this.app.server.address() as AddressInfo).port);
  }

  /** Makes the next run wait for `open`, and then do `then`. */
  gate(then = this.behaviour) {
    const [entered, opened, usual] = [deferred(), deferred(), this.behaviour];
    this.behaviour = async (body) => {
      this.behaviour = usual;
      entered.resolve();
      await opened.promise;
      return await then(body);
    };
    return { entered: entered.promise, open: opened.resolve };
  }

  /** Sends a request, and hangs up once the handler has it. The handler goes on when the server has noticed. */
  async hangUp(sent = {}, then = this.behaviour) {
    const gate = this.gate(then);
    const accepted = once(this.app.server, "connection");
    const outgoing = this.newClient().start({ key: this.client.key, ...sent });
    const [socket] = await accepted;
    await gate.entered;
    outgoing.destroy();
    await new Promise((resolve) => socket.once("close", resolve));
    gate.open();
  }

  async configure(http: Partial<HttpOptions> = {}, options: Partial<OncewardOptions> = {}) {
    await this.runtime?.close();
    this.isReconfigured = true;
    this.runtime = await configure({
      store: postgres({ connectionString: this.proxy.url }),
      idempotency: { defaultWait: "PT2M", defaultLease: "PT2M" },
      maxResultBytes: MAX_BYTES,
      http: { caller: (request) => request.user ?? request.get("user"), maxBodyBytes: MAX_BYTES, ...http },
      ...options,
    });
  }
}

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
