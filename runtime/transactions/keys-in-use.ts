import type { StoredRecord } from "../records/store.js";
import { deferred } from "../support/deferred.js";
import type { Frame } from "./frame.js";

/** A key that a call in the transaction is running, or has run without the result being public yet. */
export interface KeyInUse {
  /** Where the call began. */
  readonly frame: Frame;
  readonly record: StoredRecord | undefined;
  /** Resolves when there is a record, or the key has been given up. */
  readonly finished: Promise<void>;
  /** Shows `record` to the transaction's later calls. */
  publish(record: StoredRecord): void;
  giveUp(): void;
}

/** Lets a second call with the same key, in the same transaction, replay the first. */
export class KeysInUse {
  /** Counts the protected calls that have begun or finished. */
  changes = 0;
  #keys: Map<string, KeyInUse> | undefined;

  get(id: string): KeyInUse | undefined {
    return this.#keys?.get(id);
  }

  add(id: string, frame: Frame): KeyInUse {
    this.#keys ??= new Map();
    const keys = this.#keys;
    const { promise, resolve } = deferred();
    const key = {
      frame,
      record: undefined as StoredRecord | undefined,
      finished: promise,
      publish: (record: StoredRecord): void => {
        key.record = record;
        this.changes++;
        resolve();
      },
      giveUp: (): void => {
        if (keys.get(id) === key) keys.delete(id);
        resolve();
      },
    };
    keys.set(id, key);
    this.changes++;
    return key;
  }
}
