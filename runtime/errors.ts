import * as classes from "./error-classes.js";

export * from "./error-classes.js";

// A minifier renames classes, and each bundle has its own copy of them. The names of exports survive both.
for (const [name, errorClass] of Object.entries(classes)) {
  const brand = Symbol.for(`onceward.${name}`);
  function hasInstance(this: unknown, value: unknown): boolean {
    if (this !== errorClass) return Function.prototype[Symbol.hasInstance].call(this, value);
    return brand in Object(Object.getPrototypeOf(Object(value)));
  }
  Object.defineProperty(errorClass.prototype, brand, { value: true });
  Object.defineProperties(errorClass, { name: { value: name }, [Symbol.hasInstance]: { value: hasInstance } });
}
