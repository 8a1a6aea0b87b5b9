const WITHOUT_EFFECT = Symbol.for("onceward.withoutEffect");

/** A store marks an error so if the write surely did not happen. Any other may have happened unheard. */
export function withoutEffect<Failure extends Error>(error: Failure): Failure {
  return Object.defineProperty(error, WITHOUT_EFFECT, { value: true });
}

export function hadNoEffect(error: unknown): boolean {
  return WITHOUT_EFFECT in Object(error);
}
