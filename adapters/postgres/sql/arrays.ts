import { type Content, mostBytes } from "../../../runtime/codecs/content.js";

const BYTEA_OID = 17;
const TEXT_OID = 25;
const FLOAT8_OID = 701;
const UUID_OID = 2950;

const HEADER_BYTES = 20;
const LENGTH_BYTES = 4;
const NULL_LENGTH = -1;

/** An array parameter as text, for values that need no quoting. */
export function plainArray<Item>(items: readonly Item[], pick: (item: Item) => string): string {
  return `{${items.map(pick).join()}}`;
}

/** The rest are in binary, which needs no escaping, and which the server reads faster. */
export const textArray = binaryArrayOf<string>(TEXT_OID, mostBytes, writeContent);

export const bytesArray = binaryArrayOf<Content>(BYTEA_OID, mostBytes, writeContent);

export const numberArray = binaryArrayOf<number>(
  FLOAT8_OID,
  () => 8,
  (array, value, offset) => array.writeDoubleBE(value, offset) - offset,
);

export function uuidArray<Item>(items: readonly Item[], pick: (item: Item) => string | null): Buffer {
  // Each element's length and content, in hex: decoding them all at once is twice as fast as one by one.
  let hex = "";
  for (const item of items) {
    const uuid = pick(item);
    hex += uuid === null ? "ffffffff" : `00000010${uuid}`;
  }
  hex = hex.replaceAll("-", "");
  const array = startArray(UUID_OID, items.length, hex.length / 2);
  array.write(hex, HEADER_BYTES, "hex");
  return array;
}

/** `write` gives the number of bytes that it wrote. */
function binaryArrayOf<Value>(
  elementType: number,
  roomFor: (value: Value) => number,
  write: (array: Buffer, value: Value, offset: number) => number,
): <Item>(items: readonly Item[], pick: (item: Item) => Value | null | undefined) => Buffer {
  return (items, pick) => {
    const values = items.map(pick);
    let size = 0;
    for (const value of values) size += LENGTH_BYTES + (value == null ? 0 : roomFor(value));
    const array = startArray(elementType, values.length, size);

    let offset = HEADER_BYTES;
    for (const value of values) {
      const length = value == null ? NULL_LENGTH : write(array, value, offset + LENGTH_BYTES);
      offset = array.writeInt32BE(length, offset) + Math.max(length, 0);
    }
    return array.subarray(0, offset);
  };
}

function startArray(elementType: number, count: number, elementBytes: number): Buffer {
  const array = Buffer.allocUnsafe(HEADER_BYTES + elementBytes);
  // One dimension, which may hold nulls, with its length and lower bound.
  let offset = 0;
  for (const field of [1, 1, elementType, count, 1]) offset = array.writeInt32BE(field, offset);
  return array;
}

function writeContent(array: Buffer, content: Content, offset: number): number {
  return typeof content === "string" ? array.write(content, offset) : content.copy(array, offset);
}
