import { types } from "node:util";
import { bytesOf } from "./bytes.js";
import type { Content } from "./content.js";
import { jsonCodec } from "./json.js";
import type { Codec } from "./payload-codec.js";
import { extendsBuiltIn, isPlainData } from "./prototypes.js";
import { MAX_DEPTH, UnsupportedValue } from "./unsupported-value.js";

/** Starts the tagged form. No JSON text does, so "json" can never misread it. */
const TAGGED = "!";

const VIEWS: Readonly<Record<string, new (buffer: ArrayBuffer) => ArrayBufferView>> = {
  DataView,
  Int8Array,
  Uint8Array,
  Uint8ClampedArray,
  Int16Array,
  Uint16Array,
  Int32Array,
  Uint32Array,
  Float32Array,
  Float64Array,
  BigInt64Array,
  BigUint64Array,
};

type Tagged = string | number | boolean | null | Tagged[] | { [field: string]: Tagged };

/**
 * JSON in which every array starts with a tag that says what it stands for, such as `["Date", 0]`. It also reads
 * what "json" wrote, so a method can move from that codec to this one.
 */
export const structuredCodec: Codec = {
  encode: (value: unknown): string => TAGGED + JSON.stringify(toTagged(value, 0)),

  decode(content: Content): unknown {
    const text = content.toString();
    return text.startsWith(TAGGED) ? fromTagged(JSON.parse(text.slice(1))) : jsonCodec.decode(text);
  },
};

function toTagged(value: unknown, depth: number): Tagged {
  if (typeof value === "string" || typeof value === "boolean" || value === null) return value;
  if (typeof value === "number") {
    if (Object.is(value, -0)) return ["number", "-0"];
    return Number.isFinite(value) ? value : ["number", String(value)];
  }
  if (typeof value === "bigint") return ["bigint", String(value)];
  if (value === undefined) return ["undefined"];
  if (typeof value !== "object") throw UnsupportedValue.of(value);
  if (depth === MAX_DEPTH) throw UnsupportedValue.tooDeep();

  if (Array.isArray(value) && !extendsBuiltIn(value)) return tagItems("Array", value, depth);
  if (isPlainData(value)) return tagFields(value as Record<string, unknown>, depth);
  const tagged = tagBytes(value) ?? tagBuiltIn(value, depth);
  if (!tagged) throw UnsupportedValue.of(value);
  return tagged;
}

function tagBuiltIn(value: object, depth: number): Tagged | undefined {
  if (extendsBuiltIn(value) || Object.keys(value).length > 0) return undefined;
  if (types.isDate(value)) return ["Date", toTagged(value.getTime(), depth)];
  if (types.isSet(value)) return tagItems("Set", value, depth);
  return types.isMap(value) ? tagItems("Map", value, depth) : undefined;
}

function tagBytes(value: object): Tagged | undefined {
  const bytes = bytesOf(value);
  if (!bytes || !(bytes.kind in VIEWS || bytes.kind === "ArrayBuffer")) return undefined;
  return [Buffer.isBuffer(value) ? "Buffer" : bytes.kind, bytes.content.toString("base64")];
}

function tagItems(tag: string, items: Iterable<unknown>, depth: number): Tagged {
  const tagged: Tagged = [tag];
  try {
    for (const item of items) tagged.push(toTagged(item, depth + 1));
  } catch (thrown) {
    throw UnsupportedValue.under(tagged.length - 1, thrown);
  }
  return tagged;
}

function tagFields(value: Record<string, unknown>, depth: number): Tagged {
  // A spread keeps an own "__proto__" as a field, where an assignment to a new object would not.
  const fields = { ...value };
  let name: string | undefined;
  try {
    for (name in fields) fields[name] = toTagged(fields[name], depth + 1);
  } catch (thrown) {
    throw UnsupportedValue.under(name, thrown);
  }
  return fields as Tagged;
}

function fromTagged(tagged: Tagged): unknown {
  if (typeof tagged !== "object" || tagged === null) return tagged;
  if (!Array.isArray(tagged)) {
    const fields: Record<string, unknown> = tagged;
    for (const name in fields) fields[name] = fromTagged(fields[name] as Tagged);
    return fields;
  }

  const tag = tagged[0] as string;
  const content = tagged.slice(1).map(fromTagged);
  switch (tag) {
    case "Array":
      return content;
    case "undefined":
      return undefined;
    case "number":
      return Number(content[0]);
    case "bigint":
      return BigInt(content[0] as string);
    case "Date":
      return new Date(content[0] as number);
    case "Set":
      return new Set(content);
    case "Map":
      return new Map(content as [unknown, unknown][]);
    default:
      return fromBytes(tag, Buffer.from(content[0] as string, "base64"));
  }
}

function fromBytes(kind: string, content: Buffer): unknown {
  if (kind === "Buffer") return content;
  const { buffer } = new Uint8Array(content);
  if (kind === "ArrayBuffer") return buffer;
  const View = VIEWS[kind];
  if (!View) throw new TypeError(`the stored value has the unknown tag ${JSON.stringify(kind)}`);
  return new View(buffer);
}
