import { EventEmitter } from "node:events";
import type { AnyFrame } from "../../../runtime/transactions/transaction.js";
import type { GuardedConnection } from "./guarded-connection.js";

const RELAYED_EVENTS = ["notice", "notification", "error", "end", "drain"];

const emitters = new WeakMap<GuardedConnection, EventEmitter>();

/** The real client's events, for as long as the transaction has it. A transaction's clients share their listeners. */
export class ClientEvents extends EventEmitter {
  readonly #connection: GuardedConnection;
  readonly #home: AnyFrame;

  constructor(connection: GuardedConnection, home: AnyFrame) {
    super();
    this.#connection = connection;
    this.#home = home;
  }

  static {
    for (const [name, method] of Object.entries(EventEmitter.prototype)) {
      if (typeof method !== "function") continue;
      Reflect.set(ClientEvents.prototype, name, function (this: ClientEvents, ...args: unknown[]): unknown {
        const emitter = emitterOf(this.#connection, this.#home);
        const result: unknown = method.apply(emitter, args);
        return result === emitter ? this : result;
      });
    }
  }
}

function emitterOf(connection: GuardedConnection, { transaction }: AnyFrame): EventEmitter {
  const known = emitters.get(connection);
  if (known) return known;
  const emitter = new EventEmitter();
  emitters.set(connection, emitter);

  const client: EventEmitter | undefined = connection.session?.client;
  if (!client) return emitter;
  for (const event of RELAYED_EVENTS) {
    const relay = (...args: unknown[]): void => {
      // The pool lends the client again before the hook runs. And an `error` that nobody listens for would throw.
      if (connection.session && emitter.listenerCount(event) > 0) emitter.emit(event, ...args);
    };
    client.on(event, relay);
    transaction.root.enlist({ afterEnd: () => void client.off(event, relay) });
  }
  return emitter;
}
