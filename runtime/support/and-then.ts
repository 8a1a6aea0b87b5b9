export type Eventual<Value> = Value | Promise<Value>;

/** Goes on at once with a value that is already there. Each `await` costs time wherever there is an async context. */
export function andThen<Value, Result>(
  value: Eventual<Value>,
  next: (value: Value) => Eventual<Result>,
): Eventual<Result> {
  return value instanceof Promise ? value.then(next) : next(value);
}
