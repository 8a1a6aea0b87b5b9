/** Makes the value on first use. Round a `require`, it loads a part only where it is needed: Jest runs no `import()`. */
export function lazy<Value>(create: () => Value): () => Value {
  let value: Value | undefined;
  return () => (value ??= create());
}
