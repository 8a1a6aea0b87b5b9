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
    let verdict = verdicts.get(prototype);
    if (verdict === undefined) {
      verdict = judge(classPrototypes(value));
      verdicts.set(prototype, verdict);
    }
    return verdict;
  };
}

/** Whether the fields are all there is to an object: a plain one, or an instance of a class with no methods. */
export const isPlainData: (value: object) => boolean = perClass((prototypes) => !prototypes.some(hasMembers));

/** Whether an array or another built-in object is of a subclass whose methods a copy would lack. */
export const extendsBuiltIn: (value: object) => boolean = perClass((prototypes) =>
  prototypes.slice(0, -1).some(hasMembers),
);

function hasMembers(prototype: object): boolean {
  return Reflect.ownKeys(prototype).some((member) => member !== "constructor");
}
