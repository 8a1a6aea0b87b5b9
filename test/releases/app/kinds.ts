import type { Runtime } from "onceward";
import { call, writingBoth } from "../../two-phase/transfers.js";
import { EveryRecord, richValue, type Work } from "./methods.js";
import type { serveRoute } from "./route.js";

/** A call that leaves each kind of record. `item` goes into the arguments of those that compare them. */
export function callsByKind(runtime: Runtime, post: Awaited<ReturnType<typeof serveRoute>>) {
  const transfer = (kind: "idempotent" | "deduplicated") => (key: string, work: Work) =>
    call(kind, key, async (current) => {
      await work();
      return await writingBoth(key)(current);
    });
  return {
    void: (key, work) => new EveryRecord(work).nothing(key),
    json: (key, work) => new EveryRecord(work).json({ user: 7, id: key }),
    structured: (key, work) => new EveryRecord(work).structured(key),
    textCodec: async (key, work) => (await new EveryRecord(work).textCodec(key)).pathname,
    binaryCodec: (key, work) => new EveryRecord(work).binaryCodec(key),
    large: (key, work) => new EveryRecord(work).large(key),
    tooLarge: (key, work) => new EveryRecord(work).tooLarge(key),
    joined: (key, work) => new EveryRecord(work).joined(key),
    execute: async (key, work) => (await runtime.execute({ scope: "plain", key }, () => work().then(richValue))).value,
    deduplicated: (key, work, item) => new EveryRecord(work).deduplicated(key, richValue(item)),
    finalError: (key, work) => new EveryRecord(work).finalError(key),
    unknown: (key, work) => new EveryRecord(work).unknown(key),
    transactional: (key, work, item) => new EveryRecord(work).transactional(key, richValue(item)),
    http: post,
    twoPhase: transfer("idempotent"),
    deduplicatedTwoPhase: transfer("deduplicated"),
  } satisfies Record<string, (key: string, work: Work, item: string) => Promise<unknown>>;
}

export type Kind = keyof ReturnType<typeof callsByKind>;
