import { admit, type Environment } from "./active.js";

/** Runs one call, from its admission to its end, inside a span of that name. */
export type Tracing = <Result>(name: string, call: () => Promise<Result>) => Promise<Result>;

let tracing: Tracing | undefined;

export function setTracing(next: Tracing | undefined): void {
  tracing = next;
}

/** `admit`, for the calls that get a span. Events could not give one: it must be active while the body runs. */
export function admitTraced<Result>(
  name: string,
  environment: Environment | undefined,
  action: (environment: Environment) => Promise<Result>,
): Promise<Result> {
  return tracing ? tracing(name, () => admit(environment, action)) : admit(environment, action);
}
