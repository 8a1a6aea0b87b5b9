import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { configure, type HttpOptions, type OncewardOptions, type Runtime } from "onceward";
import { postgres } from "onceward/postgres";
import { deferred } from "../../../runtime/support/deferred.js";
import type { FaultProxy } from "../../harness/proxy.js";
import type { Reply, Script, StartApp } from "./app.js";
import { Client } from "./client.js";

export const MAX_BYTES = 256 * 1024;
export const PATIENCE_MS = 60_000;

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
