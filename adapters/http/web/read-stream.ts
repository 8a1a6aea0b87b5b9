import { within } from "../../../runtime/support/time.js";
import { Collector } from "../collector.js";

/** A web stream's bytes or, past a limit, a stream that starts again from the first of them. */
export async function readStream(
  stream: ReadableStream<Uint8Array>,
  maxBytes: number,
  maxMs?: number,
): Promise<Buffer | ReadableStream<Uint8Array>> {
  const reader = stream.getReader();
  const taken = new Collector();
  let pending = reader.read();
  let isLate = false;

  async function take(): Promise<boolean> {
    for (let next = await pending; !isLate; next = await pending) {
      if (next.done) return true;
      taken.add(Buffer.from(next.value));
      pending = reader.read();
      if (taken.length > maxBytes) break;
    }
    return false;
  }

  if (await (maxMs === undefined ? take() : within(maxMs, take()))) return taken.bytes;
  isLate = true;
  // Its error is for whoever reads on, which may be no one.
  pending.catch(() => undefined);
  let carried: typeof pending | undefined = pending;
  return new ReadableStream({
    start: (controller) => (taken.length > 0 ? controller.enqueue(taken.bytes) : undefined),
    async pull(controller) {
      const next = await (carried ?? reader.read());
      carried = undefined;
      if (next.done) controller.close();
      else controller.enqueue(next.value);
    },
    cancel: (reason) => reader.cancel(reason),
  });
}
