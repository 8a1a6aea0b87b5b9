import { types } from "node:util";
import { bytesOf } from "./bytes.js";
import { perClass } from "./prototypes.js";
import { UnsupportedValue } from "./unsupported-value.js";
import { Walk } from "./walk.js";

/** Built-in state, `#private` fields, or what TypeScript, Babel, swc and esbuild compile those to. */
const HIDDEN_STATE = /\[native code\]|\bthis\.#|_(?:class_?)?private_?(?:field|get|add)/i;

const MAX_ARGUMENT_BYTES = 128 * 1024 * 1024;
/** What each value counts for beside its text: about the memory that its pieces take until the form is whole. */
const BYTES_PER_VALUE = 64;

const ITEMS_PER_RUN = 64;
const MAX_REMEMBERED_FIELDS = 100;

interface Field {
  readonly name: string;
  readonly nameForm: string;
}

/** The objects at one depth tend to have the same names, which then need sorting only once. */
const lastShapes: { readonly names: readonly string[]; readonly fields: readonly Field[] }[] = [];

const classTraits = perClass((prototypes) => {
  const members = prototypes.flatMap((prototype) => Object.entries(Object.getOwnPropertyDescriptors(prototype)));
  return {
    isClass: prototypes.length > 0,
    hasGetters: members.some(([, member]) => member.get),
    hidesState:
      prototypes.some((prototype) => Symbol.toStringTag in prototype || Symbol.asyncIterator in prototype) ||
      prototypes.some(holdsInheritedData) ||
      members.some(([name, { value }]) => name === "constructor" && HIDDEN_STATE.test(String(value))),
  };
});

/** One serves all the arguments of a call. */
export function argumentsWalk(): Walk {
  return new Walk(MAX_ARGUMENT_BYTES, "the limit on the bytes of a call's arguments");
}

/**
 * Text that is equal for equal values, and different for all others. Each form starts with its type and shows where
 * it ends, so no two values run together. Stored records depend on it: it must never change.
 */
export function canonicalForm(value: unknown, walk = new Walk(Number.POSITIVE_INFINITY), depth = 0): string {
  walk.count(BYTES_PER_VALUE);
  switch (typeof value) {
    case "string":
      return counted(stringForm(value), walk);
    case "number":
      return `n${value};`;
    case "boolean":
      return value ? "t" : "f";
    case "bigint":
      return counted(`i${value};`, walk);
    case "undefined":
      return "u";
    case "object":
      return value === null ? "z" : objectForm(value, walk, depth + 1);
    default:
      throw UnsupportedValue.of(value);
  }
}

function counted(form: string, walk: Walk): string {
  walk.count(form.length);
  return form;
}

function stringForm(text: string): string {
  // UTF-8 would turn every lone surrogate into the same character.
  return text.isWellFormed() ? `s${text.length}:${text}` : `j${JSON.stringify(text)}`;
}

function objectForm(value: object, walk: Walk, depth: number): string {
  walk.enter(value, depth - 1);
  if (Array.isArray(value)) return arrayForm(value, walk, depth);
  const { isClass, hasGetters, hidesState } = classTraits(value);
  const bytes = isClass ? bytesOf(value) : undefined;
  if (bytes) return counted(`B${bytes.kind}:${bytes.content.toString("base64")};`, walk);
  const builtIn = isClass ? builtInForm(value, walk, depth) : undefined;
  if (builtIn) {
    // Such as the time zone that a subclass of Date adds.
    const added = Object.keys(value);
    return added.length === 0 ? builtIn : `X${builtIn}${fieldsForm(value, added, walk, depth)}`;
  }

  const names = Object.getOwnPropertyNames(value);
  const isHidden = hidesState || (hasGetters && names.length === 0) || hasSymbolFields(value);
  if (!isHidden) return fieldsForm(value, names, walk, depth);

  // Decimals, object ids and the like show their content only through toJSON.
  const { toJSON } = value as { toJSON?: unknown };
  if (!isClass || typeof toJSON !== "function") {
    throw isClass ? UnsupportedValue.of(value) : new UnsupportedValue("has symbol-keyed properties");
  }
  const dataNames = names.filter((name) => typeof Reflect.get(value, name) !== "function");
  return `J${canonicalForm(toJSON.call(value), walk, depth)}${fieldsForm(value, dataNames, walk, depth)}`;
}

/** Joined a run at a time: the pieces of a long array would otherwise live long enough to burden the collector. */
function arrayForm(array: unknown[], walk: Walk, depth: number): string {
  // A sparse array takes no memory until it is copied.
  if (array.length * BYTES_PER_VALUE > walk.maxBytes) walk.count(array.length * BYTES_PER_VALUE);
  const items = [...array];
  let form = "[";
  for (let start = 0; start < items.length; start += ITEMS_PER_RUN) {
    const run = items.slice(start, start + ITEMS_PER_RUN);
    form += itemForms(run, walk, depth, start).join("");
  }
  return `${form}]`;
}

function builtInForm(value: object, walk: Walk, depth: number): string | undefined {
  if (types.isDate(value)) return `D${value.getTime()};`;
  if (types.isMap(value)) return `M${itemForms(value, walk, depth).sort().join("")};`;
  if (types.isSet(value)) return `S${itemForms(value, walk, depth).sort().join("")};`;
  if (types.isRegExp(value)) return `R${canonicalForm(String(value), walk)}`;
  if (value instanceof URL) return `U${canonicalForm(value.href, walk)}`;
  return value instanceof URLSearchParams ? `Q${canonicalForm(String(value), walk)}` : undefined;
}

function itemForms(items: Iterable<unknown>, walk: Walk, depth: number, firstIndex = 0): string[] {
  const forms: string[] = [];
  try {
    for (const item of items) forms.push(canonicalForm(item, walk, depth));
  } catch (thrown) {
    throw UnsupportedValue.under(firstIndex + forms.length, thrown);
  }
  return forms;
}

function fieldsForm(value: object, names: string[], walk: Walk, depth: number): string {
  let form = "{";
  let current: string | undefined;
  try {
    for (const { name, nameForm } of sortedFields(names, depth)) {
      current = name;
      const field = (value as Record<string, unknown>)[name];
      walk.count(nameForm.length);
      if (field !== undefined) form += nameForm + canonicalForm(field, walk, depth);
    }
  } catch (thrown) {
    throw UnsupportedValue.under(current, thrown);
  }
  return `${form}}`;
}

function sortedFields(names: string[], depth: number): readonly Field[] {
  const last = lastShapes[depth];
  if (last?.names.length === names.length && last.names.every((name, index) => name === names[index]))
    return last.fields;
  const fields = names.toSorted().map((name) => ({ name, nameForm: stringForm(name) }));
  if (names.length <= MAX_REMEMBERED_FIELDS) lastShapes[depth] = { names, fields };
  return fields;
}

function hasSymbolFields(value: object): boolean {
  return Object.getOwnPropertySymbols(value).some((symbol) =>
    Object.prototype.propertyIsEnumerable.call(value, symbol),
  );
}

/** True of the `defaults` in `Object.create(defaults)`, which unlike a class's prototype may differ from call to call. */
function holdsInheritedData(prototype: object): boolean {
  if (Object.hasOwn(prototype, "constructor")) return false;
  return Object.values(Object.getOwnPropertyDescriptors(prototype)).some(
    ({ value }) => value !== undefined && typeof value !== "function",
  );
}
