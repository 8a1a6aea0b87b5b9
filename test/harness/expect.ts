import { setTimeout as sleep } from "node:timers/promises";
import { inspect } from "node:util";

const PATIENCE_MS = 60_000;

type AnyError = any;

/** Polls until `check` gives something truthy, and returns that. A throw counts as "not yet". */
export async function eventually<T>(check: () => T | Promise<T>): Promise<NonNullable<T>> {
  const deadline = performance.now() + PATIENCE_MS;
  let cause: unknown;
  while (performance.now() < deadline) {
    try {
      const result = await check();
      if (result) return result;
    } catch (error) {
      cause = error;
    }
    await sleep(20);
  }
  throw new Error(`Never came true: ${check}`, { cause });
}

/** What `promise` rejects with. Fails if it resolves, or rejects with anything but a `type`. */
export async function rejection<E = AnyError>(
  promise: PromiseLike<unknown>,
  type?: abstract new (...args: never[]) => E,
): Promise<E> {
  let value: unknown;
  try {
    value = await promise;
  } catch (error) {
    if (!type || error instanceof type) return error;
    throw new Error(`Expected ${type.name}, but got ${inspect(error)}`);
  }
  throw new Error(`Expected ${type?.name ?? "a rejection"}, but it resolved to ${inspect(value)}`);
}

/** The process warnings emitted while `action` runs. It gets the growing list, to wait on. */
export async function warningsDuring(action: (warnings: AnyError[]) => unknown): Promise<AnyError[]> {
  const warnings: AnyError[] = [];
  const collect = (warning: Error) => warnings.push(warning);
  // Node delivers a warning a tick after it is emitted.
  await new Promise(setImmediate);
  process.on("warning", collect);
  try {
    await action(warnings);
    await new Promise(setImmediate);
  } finally {
    process.off("warning", collect);
  }
  return warnings;
}

/** A promise that the test settles by hand: a body awaits `opened`, and the test calls `open`. */
export function gate<T = void>(): { opened: Promise<T>; open: (value: T) => void } {
  let open!: (value: T) => void;
  const opened = new Promise<T>((resolve) => {
    open = resolve;
  });
  return { opened, open };
}
