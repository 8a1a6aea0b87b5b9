import { parseDuration } from "../plan/duration.js";
import { MAX_SCOPE_LENGTH, nameFault } from "../plan/limits.js";

/**
 * Reads one object of options, gathering every fault and stopping at none. Each method gives undefined for an option
 * that is absent or wrong. No fault shows a value, other than a duration or a word from a list: it may be a secret.
 */
export class OptionReader {
  readonly #path: string;
  readonly #options: Readonly<Record<string, unknown>>;

  private constructor(
    path: string,
    options: unknown,
    known: readonly string[] | undefined,
    readonly faults: string[],
  ) {
    this.#path = path;
    const isObject = typeof options === "object" && options !== null && !Array.isArray(options);
    this.#options = isObject ? (options as Record<string, unknown>) : {};
    if (!isObject && options !== undefined) faults.push(`\`${path || "options"}\` must be an object.`);
    for (const name of known ? this.names : []) {
      if (!known?.includes(name)) this.refuse(name, `is not an option. The options are ${known?.join(", ")}`);
    }
  }

  static of(path: string, options: unknown, known: readonly string[]): OptionReader {
    return new OptionReader(path, options, known, []);
  }

  get names(): string[] {
    return Object.keys(this.#options);
  }

  has(name: string): boolean {
    return this.#options[name] !== undefined;
  }

  /** `fault` completes a sentence about the option. */
  refuse(name: string, fault: string): undefined {
    this.faults.push(`\`${this.#pathOf(name)}\` ${fault}${fault.endsWith("?") ? "" : "."}`);
  }

  /** Without `known`, the section's names are the application's own. */
  section(name: string, known?: readonly string[]): OptionReader {
    return new OptionReader(this.#pathOf(name), this.#options[name], known, this.faults);
  }

  /** The result is sound only if there are no faults. */
  required<Value>(name: string, read: (this: OptionReader, name: string) => Value | undefined): Value {
    if (!this.has(name) || this.#options[name] === "") this.refuse(name, "is required");
    return read.call(this, name) as Value;
  }

  value<Value>(name: string, expected: string, test: (value: unknown) => boolean): Value | undefined {
    const value = this.#options[name];
    return value === undefined || test(value) ? (value as Value | undefined) : this.refuse(name, `must be ${expected}`);
  }

  boolean(name: string): boolean | undefined {
    return this.value(name, "true or false", (value) => typeof value === "boolean");
  }

  integer(name: string, least: number, most: number): number | undefined {
    const isInRange = (value: unknown): boolean =>
      Number.isInteger(value) && least <= Number(value) && Number(value) <= most;
    return this.value(name, `a whole number from ${least} to ${most}`, isInRange);
  }

  callback<Callback>(name: string): Callback | undefined {
    return this.value(name, "a function", (value) => typeof value === "function");
  }

  callbacks<Callback>(name: string, expected = "an array of functions"): readonly Callback[] {
    const areFunctions = (value: unknown): boolean =>
      Array.isArray(value) && value.every((each) => typeof each === "function");
    return [...(this.value<Callback[]>(name, expected, areFunctions) ?? [])];
  }

  /** A scope, a namespace, or the name of a policy or codec. */
  name(name: string): string | undefined {
    const text = this.#text(name, "a string");
    const fault = text === undefined ? undefined : nameFault(text, MAX_SCOPE_LENGTH);
    return fault ? this.refuse(name, fault) : text;
  }

  /** Letter case does not count, and `_`, `-` and a space are alike: `"READ_COMMITTED"` is `"read committed"`. */
  oneOf<Word extends string>(name: string, words: readonly Word[]): Word | undefined {
    if (!this.has(name)) return undefined;
    const expected = `one of ${words.map((word) => `"${word}"`).join(", ")}`;
    const text = this.#text(name, expected);
    if (text === undefined) return undefined;
    const plain = (word: string): string => word.toLowerCase().replaceAll(/[_-]/g, " ");
    return words.find((word) => plain(word) === plain(text)) ?? this.refuse(name, `must be ${expected}`);
  }

  duration(name: string, rule = { allowZero: false }): number | undefined {
    const text = this.#text(name, 'an ISO-8601 duration, such as "PT30S"');
    if (text === undefined) return undefined;
    const parsed = parseDuration(text, rule);
    return "ms" in parsed
      ? parsed.ms
      : this.refuse(name, `is ${JSON.stringify(text.slice(0, 40))}, which ${parsed.fault}`);
  }

  /** As in an annotation, `""` means the default. */
  #text(name: string, expected: string): string | undefined {
    return this.value<string>(name, expected, (value) => typeof value === "string") || undefined;
  }

  #pathOf(name: string): string {
    const shown = /^[\w-]+$/.test(name) ? name : JSON.stringify(name);
    return this.#path ? `${this.#path}.${shown}` : shown;
  }
}

export function hasMethods(value: unknown, ...names: string[]): boolean {
  return names.every((name) => typeof Object(value)[name] === "function");
}
