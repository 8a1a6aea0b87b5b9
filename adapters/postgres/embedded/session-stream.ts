import { Duplex } from "node:stream";
import type { PGlite } from "@electric-sql/pglite";
import { setImmediate } from "../../../runtime/support/time.js";

const TERMINATE = "X".charCodeAt(0);

/** Stands in for a socket, so that pg's own client, and all the SQL above it, works on PGlite unchanged. */
export class SessionStream extends Duplex {
  readonly #server: PGlite;

  constructor(server: PGlite) {
    super();
    this.#server = server;
  }

  connect(): void {
    // PGlite's one session outlives each client, which may have left a transaction open.
    this.#server.exec("rollback").then(
      () => this.emit("connect"),
      (error) => this.destroy(error),
    );
  }

  setNoDelay(): void {}
  ref(): void {}
  unref(): void {}

  override _read(): void {}

  override _writev(chunks: { chunk: Buffer }[], done: (error?: Error) => void): void {
    const messages = Buffer.concat(chunks.map(({ chunk }) => chunk));
    if (messages[0] === TERMINATE) {
      done();
      return;
    }
    this.#server.execProtocolRaw(messages).then((reply) => {
      // PGlite reuses its buffer. The reply waits a turn, or a busy caller would starve every timer and socket.
      const copy = Buffer.from(reply);
      setImmediate(() => {
        done();
        this.push(copy);
      });
    }, done);
  }

  override _final(done: () => void): void {
    done();
    this.destroy();
  }
}
