import { NotTransformedError } from "../errors.js";

const FIX = `Build with "tspc" (from ts-patch, on TypeScript 5.9 or 6.0), with this in tsconfig.json's compilerOptions:
  "plugins": [{ "name": "onceward/transformer", "transform": "onceward/transformer", "transformProgram": true }]
Plain tsc, TypeScript 7, bundlers and test runners ignore that entry: "npx onceward init" prints the set-up for yours.
If the transformer did run, fix the build error that it reported for this method. An annotation works only when it is \
written on the method itself, not when another decorator applies it.`;

/** What is left of an annotation that the transformer did not erase: a decorator that stops its class from loading. */
export function untransformed(annotation: string): unknown {
  const refuse = (_target: unknown, member?: string | symbol | DecoratorContext): never => {
    const name = typeof member === "object" ? member.name : member;
    const place = name === undefined ? "" : ` on ${String(name)}`;
    throw new NotTransformedError(`@${annotation}${place} was not transformed, so it would protect nothing.\n${FIX}`);
  };
  // Written bare, it is given its target and the member. Written with brackets, at most its attributes.
  return (...given: Parameters<typeof refuse>) => (given.length > 1 ? refuse(...given) : refuse);
}
