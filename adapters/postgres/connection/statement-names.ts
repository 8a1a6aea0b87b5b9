import type { Connection } from "pg";
import { digest } from "../../../runtime/support/digest.js";
import type { Statement } from "../sql/statements.js";

const MAX_NAME_LENGTH = 63;

/**
 * Names the runtime's frequent statements, so that the server parses and plans each once for each connection. Named
 * statements break behind some poolers, so they are used only once the connections have proved to be direct.
 */
export class StatementNames {
  isEnabled = false;
  readonly #names = new Map<string, string>();
  readonly #parsed = new WeakMap<Connection, Set<string>>();

  /** Makes sure that the server will know `statement`, and gives the name to bind. */
  parse(connection: Connection, { text, isFrequent }: Statement): string {
    const name = isFrequent && this.isEnabled ? this.#nameOf(text) : "";
    if (name) {
      const parsed = this.#parsed.get(connection) ?? new Set();
      if (parsed.has(name)) return name;
      this.#parsed.set(connection, parsed.add(name));
      connection.close({ type: "S", name }, true);
    }
    connection.parse({ text, name, types: [] }, true);
    return name;
  }

  /** After an error the server skips the rest of a round trip, so it is not known what it has parsed. */
  forget(connection: Connection): void {
    this.#parsed.delete(connection);
  }

  #nameOf(text: string): string {
    const name = this.#names.get(text) ?? `onceward ${digest(text).slice(-12)} ${text}`.slice(0, MAX_NAME_LENGTH);
    this.#names.set(text, name);
    return name;
  }
}
