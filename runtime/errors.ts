/** The base of every error that Onceward raises. A method's own errors pass through untouched. */
export abstract class OncewardError extends Error {
  /** Stable across releases, unlike the message. */
  abstract readonly code: string;

  constructor(message: string, options?: { cause?: unknown }) {
    super(message, { cause: options?.cause });
    this.name = new.target.name;
  }
}

/** An annotation reached run time, so the transformer did not run. */
export class NotTransformedError extends OncewardError {
  readonly code = "NOT_TRANSFORMED";
}
