/** The prototypes that `value`'s classes add. It stops before the root, which differs between realms (as under Jest). */
export function classPrototypes(value: object): object[] {
  const chain: object[] = [];
  for (
    let link = Object.getPrototypeOf(value);
    link && Object.getPrototypeOf(link);
    link = Object.getPrototypeOf(link)
  ) {
    chain.push(link);
  }
  return chain;
}

/** Makes a test of a value's classes that runs once for each class. */
export function perClass<Verdict>(judge: (prototypes: object[]) => Verdict): (value: object) => Verdict {
  const plain = judge([]);
  const verdicts = new WeakMap<object, Verdict>();
  return (value) => {
    const prototype = Object.getPrototypeOf(value);
    if (prototype === Object.prototype || prototype === null) return plain;
    if (!verdicts.has(prototype)) verdicts.set(prototype, judge(classPrototypes(value)));
    return verdicts.get(prototype) as Verdict;
  };
}

/** Whether the fields are all there is to an object: a plain one, or an instance of a class with no methods. */
export const isPlainData: (value: object) => boolean = perClass((prototypes) =>
  prototypes.every((prototype) => Reflect.ownKeys(prototype).every((member) => member === "constructor")),
);
