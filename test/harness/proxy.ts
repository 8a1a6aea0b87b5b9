import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { gate } from "./expect.js";

/** Its length and its code. */
const CANCEL_REQUEST = "\0\0\0\x10\x04\xd2\x16\x2e";

interface Trap {
  readonly pattern: RegExp;
  readonly delivers: boolean;
  readonly sprung: () => void;
}

/** A loopback TCP proxy in front of a test's own PostgreSQL, which breaks connections on demand. */
export class FaultProxy {
  readonly #server = createServer((client) => this.#accept(client));
  readonly #sockets = new Set<Socket>();
  readonly #traps: Trap[] = [];
  #target: URL;
  #mode: "passing" | "refusing" | "hanging" = "passing";
  #delays: Omit<Trap, "delivers">[] = [];
  #restored = gate();
  #bytesPerSecond = Infinity;
  #linkFreeAt = 0;
  #hidesDepartures = false;
  /** The URL given to `start`, but through the proxy. */
  url = "";
  /** What clients have sent, a chunk an entry, as Latin-1. A test may clear it. */
  sent: string[] = [];

  private constructor(url: string) {
    this.#target = new URL(url);
  }

  static async start(url: string): Promise<FaultProxy> {
    const proxy = new FaultProxy(url);
    await once(proxy.#server.listen(0, "127.0.0.1").unref(), "listening");
    const proxied = new URL(url);
    proxied.host = `127.0.0.1:${(proxy.#server.address() as AddressInfo).port}`;
    proxy.url = proxied.href;
    return proxy;
  }

  /** The next client message that matches runs to its end on the server. Its connection is then cut, unanswered. */
  loseReplyTo(pattern: RegExp): Promise<void> {
    return new Promise((sprung) => this.#traps.push({ pattern, delivers: true, sprung }));
  }

  /** The next client message that matches never reaches the server, and its connection is cut. */
  loseRequest(pattern: RegExp): Promise<void> {
    return new Promise((sprung) => this.#traps.push({ pattern, delivers: false, sprung }));
  }

  /** Each client message that matches waits for `restore`, as does what follows it. Resolves at the first. */
  delay(pattern: RegExp): Promise<void> {
    return new Promise((sprung) => this.#delays.push({ pattern, sprung }));
  }

  /** Limits what all clients together can send. They take turns, a chunk each. */
  throttle(bytesPerSecond: number): void {
    this.#bytesPerSecond = bytesPerSecond;
  }

  /** Acts as some managed proxies do: passes no cancel request on, and keeps the server's side open when a client goes. */
  hideDepartures(): void {
    this.#hidesDepartures = true;
  }

  /** Sends new connections to another server, as a change in DNS does. Open ones stay where they are. */
  moveTo(url: string): void {
    this.#target = new URL(url);
  }

  /** Cuts every open connection. New ones are still accepted. */
  cut(): void {
    for (const socket of this.#sockets) socket.destroy();
  }

  /** Cuts every open connection, and each new one, until `restore`. */
  refuse(): void {
    this.#mode = "refusing";
    this.cut();
  }

  /** Keeps connections open and accepts new ones, but holds back their bytes until `restore`. */
  hang(): void {
    this.#mode = "hanging";
    for (const socket of this.#sockets) socket.pause();
  }

  restore(): void {
    this.#mode = "passing";
    this.#delays = [];
    this.#restored.open();
    this.#restored = gate();
    for (const socket of this.#sockets) socket.resume();
  }

  async close(): Promise<void> {
    this.refuse();
    await once(this.#server.close(), "close");
  }

  #holdUp(text: string): Promise<unknown> | undefined {
    const delay = this.#delays.find(({ pattern }) => pattern.test(text));
    delay?.sprung();
    if (delay) return this.#restored.opened;
    if (this.#bytesPerSecond === Infinity) return undefined;
    const now = performance.now();
    this.#linkFreeAt = Math.max(this.#linkFreeAt, now) + (1000 * text.length) / this.#bytesPerSecond;
    return sleep(this.#linkFreeAt - now);
  }

  #accept(client: Socket): void {
    if (this.#mode === "refusing") return void client.destroy();
    const server = connect(Number(this.#target.port), this.#target.hostname);
    let swallowing: Trap | undefined;
    let swallowed = "";
    let backlog: Promise<void> | undefined;

    /** Keeps the order of all that the client does, its leaving too. */
    const forward = (action: () => void, holdUp?: Promise<unknown>) => {
      if (!holdUp && !backlog) return action();
      client.pause();
      const turn = Promise.all([backlog, holdUp]).then(() => {
        action();
        if (backlog !== turn) return;
        backlog = undefined;
        if (this.#mode !== "hanging") client.resume();
      });
      backlog = turn;
    };

    client.on("data", (chunk) => {
      const text = chunk.toString("latin1");
      this.sent.push(text);
      if (this.#hidesDepartures && text.startsWith(CANCEL_REQUEST)) return void client.destroy();
      const index = this.#traps.findIndex(({ pattern }) => pattern.test(text));
      const [trap] = swallowing || index < 0 ? [] : this.#traps.splice(index, 1);
      if (trap && !trap.delivers) {
        client.destroy();
        return trap.sprung();
      }
      swallowing ??= trap;
      forward(() => server.write(chunk), this.#holdUp(text));
    });
    server.on("data", (chunk) => {
      if (!swallowing) return void client.write(chunk);
      swallowed += chunk.toString("latin1");
      // ReadyForQuery: only now has an implicit transaction committed.
      if (!swallowed.slice(0, -1).endsWith("Z\0\0\0\x05")) return;
      client.destroy();
      swallowing.sprung();
    });

    for (const socket of [client, server]) {
      this.#sockets.add(socket.setNoDelay());
      if (this.#mode === "hanging") socket.pause();
      socket.on("error", () => {});
      socket.on("close", () => this.#sockets.delete(socket));
    }
    client.on("close", () => this.#hidesDepartures || forward(() => server.destroy()));
    // Not destroy: the server's last words, such as why it ended the session, must still arrive.
    server.on("close", () => client.end());
  }
}
