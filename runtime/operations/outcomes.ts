import type { Codec } from "../codecs/payload-codec.js";
import type { RecordEngine } from "../records/engine.js";
import { RELEASED, type RecordRequest, type Settlement, type StoredRecord, UNKNOWN } from "../records/store.js";

const VOID_RESULT: Settlement = { state: "completed", payload: null };

/** What each way a body can end makes of its record. These are the rules of `@Idempotent`. */
export class Outcomes {
  /** Whether a transaction's `retries` may run the body again. */
  readonly mayRerun: boolean = true;
  /** Whether some errors are recorded as the result. */
  readonly hasFinalErrors: boolean = false;

  constructor(
    readonly engine: RecordEngine,
    /** Undefined where the result is void. */
    readonly codec: Codec | undefined,
    /** Whether the record is written in the open transaction. */
    readonly isJoined: boolean,
  ) {}

  resolved({ identity }: RecordRequest, value: unknown): Settlement {
    const { codec } = this;
    if (!codec) return VOID_RESULT;
    return { state: "completed", payload: this.engine.payloads.packOrDrop(identity, () => codec.encode(value)) };
  }

  rejected(_request: RecordRequest, _error: unknown): Settlement {
    return RELEASED;
  }

  /** The body ended with a result, and then the transaction that it used rolled back. */
  rolledBack(_request: RecordRequest, _cause: unknown): Settlement {
    return RELEASED;
  }

  /** A transaction that the body used or made may or may not have committed. */
  inDoubt(_request: RecordRequest, _cause: unknown): Settlement {
    return UNKNOWN;
  }

  replay(request: RecordRequest, record: StoredRecord): unknown {
    return this.engine.replay(request, record, this.codec?.decode);
  }
}
