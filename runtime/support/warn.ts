/** Reports what must not fail the call, as a process warning named `OncewardWarning`. */
export function warn(code: string, message: string, cause?: unknown): void {
  process.emitWarning(Object.assign(new Error(message, { cause }), { name: "OncewardWarning", code }));
}

export function messageOf(thrown: unknown): string {
  const { message, code } = Object(thrown) as { message?: unknown; code?: unknown };
  // A failed connection to several addresses has a code and an empty message.
  return String(message || code || (typeof thrown === "object" ? "no message" : thrown));
}
