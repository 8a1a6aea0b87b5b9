import { types } from "node:util";
import { bytesOf } from "./bytes.js";
import type { Content } from "./content.js";
import { jsonCodec } from "./json.js";
import type { Codec } from "./payload-codec.js";
import { extendsBuiltIn, isPlainData } from "./prototypes.js";
import { unsupported, Walk } from "./walk.js";

/** Starts the tagged form. No JSON text does, so "json" can never misread it. */
const TAGGED = "!";
const UNDEFINED = ["undefined"];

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
  encode: (value: unknown, maxBytes: number): string => TAGGED + JSON.stringify(toTagged(value, new Walk(maxBytes), 0)),

  decode(content: Content): unknown {
    const text = content.toString();
    return text.startsWith(TAGGED) ? fromTagged(JSON.parse(text.slice(1))) : jsonCodec.decode(text);
  },
};

function toTagged(value: unknown, walk: Walk, depth: number): Tagged {
  walk.count(typeof value === "string" ? value.length + 2 : 1);
  if (typeof value === "string" || typeof value === "boolean" || value === null) return value;
  if (typeof value === "number") {
    if (Object.is(value, -0)) return ["number", toTagged("-0", walk, depth)];
    return Number.isFinite(value) ? value : ["number", toTagged(String(value), walk, depth)];
  }
  if (typeof value === "bigint") return ["bigint", toTagged(String(value), walk, depth)];
  if (value === undefined) return UNDEFINED;
  if (typeof value !== "object") throw unsupported().of(value);
  walk.enter(value, depth);

  if (Array.isArray(value) && !extendsBuiltIn(value)) return tagItems("Array", value, walk, depth);
  if (isPlainData(value)) return tagFields(value as Record<string, unknown>, walk, depth);
  const tagged = tagBytes(value, walk) ?? tagBuiltIn(value, walk, depth);
  if (!tagged) throw unsupported().of(value);
  return tagged;
}

function tagBuiltIn(value: object, walk: Walk, depth: number): Tagged | undefined {
  if (extendsBuiltIn(value) || Object.keys(value).length > 0) return undefined;
  if (types.isDate(value)) return ["Date", toTagged(value.getTime(), walk, depth)];
  if (types.isSet(value)) return tagItems("Set", value, walk, depth);
  return types.isMap(value) ? tagItems("Map", value, walk, depth) : undefined;
}

function tagBytes(value: object, walk: Walk): Tagged | undefined {
  const bytes = bytesOf(value);
  if (!bytes || !(bytes.kind in VIEWS || bytes.kind === "ArrayBuffer")) return undefined;
  return [Buffer.isBuffer(value) ? "Buffer" : bytes.kind, toTagged(bytes.content.toString("base64"), walk, 0)];
}

function tagItems(tag: string, items: Iterable<unknown>, walk: Walk, depth: number): Tagged {
  walk.count(tag.length + 3);
  const tagged: Tagged = [tag];
  try {
    for (const item of items) tagged.push(toTagged(item, walk, depth + 1));
  } catch (thrown) {
    throw unsupported().under(tagged.length - 1, thrown);
  }
  return tagged;
}

function tagFields(value: Record<string, unknown>, walk: Walk, depth: number): Tagged {
  // A spread keeps an own "__proto__" as a field, where an assignment to a new object would not.
  const fields = { ...value };
  let name: string | undefined;
  try {
    for (name in fields) {
      walk.count(name.length + 4);
      fields[name] = toTagged(fields[name], walk, depth + 1);
    }
  } catch (thrown) {
    throw unsupported().under(name, thrown);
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
