const BYTEA_OID = 17;
const TEXT_OID = 25;
const HEADER_BYTES = 20;

/** An array parameter of values that need no quoting: UUIDs, numbers, booleans and the runtime's own words. */
export function plainArray<Item>(
  items: readonly Item[],
  pick: (item: Item) => string | number | boolean | null,
): string {
  let text = "";
  for (const item of items) text += `,${pick(item)}`;
  return `{${text.slice(1)}}`;
}

/** A `text[]` parameter in binary, where nothing needs escaping. */
export function textArray<Item>(items: readonly Item[], pick: (item: Item) => string | null | undefined): Buffer {
  return binaryArray(TEXT_OID, items.map(pick));
}

/** A `bytea[]` parameter in binary, which is half the size of its text. */
export function bytesArray<Item>(items: readonly Item[], pick: (item: Item) => Buffer | string | null): Buffer {
  return binaryArray(BYTEA_OID, items.map(pick));
}

function binaryArray(elementType: number, elements: readonly (Buffer | string | null | undefined)[]): Buffer {
  let size = HEADER_BYTES;
  for (const element of elements) size += 4 + (element == null ? 0 : Buffer.byteLength(element));
  const array = Buffer.allocUnsafe(size);
  // One dimension, which may hold nulls, with its length and lower bound.
  for (const [index, field] of [1, 1, elementType, elements.length, 1].entries()) array.writeInt32BE(field, index * 4);

  let offset = HEADER_BYTES;
  for (const element of elements) {
    const start = offset + 4;
    const length =
      element == null ? -1 : typeof element === "string" ? array.write(element, start) : element.copy(array, start);
    array.writeInt32BE(length, offset);
    offset = start + Math.max(length, 0);
  }
  return array;
}
